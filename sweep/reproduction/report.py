"""Run the whole reproduction, and set it out as a report."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from .. import analysis
from ..analysis import Section, Table, format_number, format_rate
from ..api import run
from ..options.catalogue import built_in_name
from ..results.publishing import draw_into
from ..store.folder import claim
from ..tuning.running import tune
from .claims import claims_table
from .measurements import EXPERIMENT, JITTERED_STARTS, JITTERS, NEARBY, Rerun, nearby_share, rerun
from .options import IDENTITY, read_reproduction

_RUN_HEADINGS = {
    "function": "Function",
    "optimizer": "Optimizer",
    "status": "Status",
    "first_hit": "First hit",
    "settled": "Settled",
    "diverged_at": "Diverged at",
    "tail_gap": "Tail gap",
    "distance": "Distance",
}


@dataclass(frozen=True)
class Reproduction:
    claims: pd.DataFrame
    runs: pd.DataFrame  # the 25 reference runs
    robustness: pd.DataFrame
    path: Path | None


def _robustness(reruns: Mapping[str, Rerun]) -> Table:
    """Both views: the default success criterion, and merely ending nearby."""
    frames = []
    for name, item in reruns.items():
        starts = {"Grid": item.grid} | {
            format_number(size): item.jittered[size] for size in JITTERS
        }
        columns: dict[str, Any] = {"Function": name, "Optimizer": list(item.rows.index)}
        for label, result in starts.items():
            columns[label] = result.summary["success_rate"].to_numpy()
            columns[f"{label} near"] = nearby_share(result).to_numpy()
        frames.append(pd.DataFrame(columns))
    frame = pd.concat(frames, ignore_index=True)
    note = (
        f"Success rates over a 64 x 64 grid, and from {JITTERED_STARTS:,} starts moved from the "
        "reference start by up to the size shown (relative, for coordinates beyond 1). "
        f"Near: the share that ends within {NEARBY}."
    )
    return Table("The same settings from other starts", frame, note, tuple(frame.columns[2:]))


def _description(reruns: Mapping[str, Rerun]) -> str:
    steps = next(iter(reruns.values())).single.record.steps
    return (
        "The experiment compared DMAdam, a variant of Adam, with SGD, Adagrad, SGDM and Adam. Each "
        f"took {steps:,} steps from one start on each of {len(reruns)} test functions, and the "
        "claims were read off their paths. Here those runs are made again and each claim is put to "
        "a test. The same settings then run from other starts, to see which findings carry over."
    )


def _setup(reruns: Mapping[str, Rerun]) -> Table:
    rows = []
    for name, item in reruns.items():
        record, start = item.single.record, item.rows.iloc[0][["start_x", "start_y"]]
        labels = [analysis.label_of(record, row) for row in record.summary.to_dict("records")]
        points = (start, record.functions[name].minima[0])
        rows.append((name, *(f"({x:g}, {y:g})" for x, y in points), ", ".join(labels)))
    frame = pd.DataFrame(rows, columns=["Function", "Start", "Optimum", "Settings"])
    return Table("Starts and settings", frame)


def _saddle(item: Rerun) -> str:
    shares = nearby_share(item.jittered[JITTERS[0]])
    return (
        "Goldstein-Price turns on rounding. Its start lies on the line x + y = 1, which leads Adam "
        "and DMAdam to the saddle at (1.2, -0.2), where the gradient is zero though the value is "
        "99 and the minimum 3. DMAdam can leave it, but the last digits of the arithmetic pick the "
        f"side. From starts moved by up to {format_number(JITTERS[0])}, "
        f"{format_rate(shares['dmadam'])} of its runs end within {NEARBY} of the optimum, and "
        f"{format_rate(shares['adam'])} of Adam's."
    )


def _paths_picture(item: Rerun) -> "analysis.Picture":
    (picture,) = (p for p in analysis.choose_pictures(item.single.record) if p.stem == "paths")
    return dataclasses.replace(picture, stem=f"{item.name}-paths", title=f"Paths on {item.name}")


def _bukin_sections(machine: Mapping[str, Any]) -> list[Section]:
    sections = []
    for title, schedule in (("a constant step", "constant"), ("exponential decay", "exp")):
        (section,) = tune(func="bukin", schedule=schedule, **machine).sections()
        pictures = [dataclasses.replace(p, stem=f"{schedule}-{p.stem}") for p in section.pictures]
        title = f"Bukin, tuned with {title}"
        sections.append(dataclasses.replace(section, title=title, pictures=pictures))
    return sections


def reproduce(*, show: Callable[[Section], None] = lambda _: None, **given: Any) -> Reproduction:
    """Rerun the DMAdam experiment and test its claims. ``out=DIR`` also tunes Bukin and reports."""
    options = read_reproduction(given)
    machine = {"jobs": options.jobs, "quiet": options.quiet}
    reruns = {name: rerun(name, **machine) for name in EXPERIMENT}
    claims, robustness = claims_table(reruns), _robustness(reruns)
    runs = pd.concat([item.single.runs for item in reruns.values()], ignore_index=True)
    held = int(claims.frame["Holds"].sum())
    lead = Section(
        "The DMAdam experiment",
        [
            f"Of {len(claims.frame)} claims reported from one start on each function, {held} hold "
            f"in this rerun and {len(claims.frame) - held} do not.",
            _description(reruns),
            _saddle(reruns["goldstein-price"]),
        ],
        [claims, robustness, _setup(reruns)],
        command="python -m sweep reproduce",
    )
    show(lead)
    if options.out:
        with claim(options.out, IDENTITY, options.overwrite) as folder:
            bukin = _bukin_sections(machine)
            for section in bukin:
                show(dataclasses.replace(section, tables=section.tables[:1]))
            table = Table("The 25 runs", runs[list(_RUN_HEADINGS)].rename(columns=_RUN_HEADINGS))
            pictures = [] if options.no_plots else [*map(_paths_picture, reruns.values())]
            sections = [lead, Section("The reference runs", [], [table], pictures), *bukin]
            swept = run(func=built_in_name("bukin"), name="bukin", eta0="1:10", **machine)
            records = [*(item.grid.record for item in reruns.values()), swept.record]
            with folder.publishing() as drafts:
                for name, frame in (("claims", claims), ("runs", runs), ("robustness", robustness)):
                    analysis.write_table(frame, drafts / f"{name}.csv")
                draw_into(drafts, records, options, sections, "The DMAdam experiment, rerun")
            folder.note(finished=True)
    return Reproduction(claims.frame, runs, robustness.frame, options.out)
