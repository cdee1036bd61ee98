"""What a page can ask for. Each answer is a series of messages: JSON, and for a map its pixels."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any

import contourpy
import numpy as np
import pandas as pd
from matplotlib.colors import to_hex

from .. import analysis
from ..analysis import ColourBar, Contours, FunctionInfo
from ..execution.beaten import Beaten
from ..execution.paths import contour_grids, trace_study
from ..options import values
from ..results.records import conditions, function_info
from ..study.targets import moved
from . import cells
from .cells import Check, Level
from .controls import axes_of, controls_of, first_axes
from .launch import Launch, Problem
from .view import View, check_settings, most_cells, read_problem, read_view, step_limits

Asked = Mapping[str, Any]
Reply = dict[str, Any]

_MOST_STARS = 18


def _info(problem: Problem) -> FunctionInfo:
    return function_info(problem.study.functions[0])


def _error(info: FunctionInfo) -> str:
    return "value" if info.minimum is None else "gap"


def _optima(info: FunctionInfo) -> Any:
    return info.minima[: min(info.global_count, _MOST_STARS)].tolist()


def _colour_choices(info: FunctionInfo) -> list[str]:
    return ["value", "status"] if info.minimum is None else ["basin", "steps", "gap", "status"]


class Replies:
    """One page's requests. It keeps the last whole map, which a change of colour reuses."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._kept: tuple[object, tuple[Problem, Level]] | None = None
        self._moved: dict[Problem, Problem] = {}

    def problem(self, asked: Asked, check: Check) -> Iterator[Reply]:
        launch, problem = self._launch, read_problem(self._launch, asked)
        study, info, controls = problem.study, _info(problem), controls_of(launch, problem)
        axes, names = axes_of(controls), [optimizer.name for optimizer in study.optimizers]
        styles = analysis.styles_by_name(names)
        rule = f"success: {info.success} within {info.tol:.3g}"
        yield {
            "func": info.name,
            "opt": names,
            "functions": [*launch.functions],
            "optimizers": [*launch.optimizers],
            "variables": info.variables,
            "notes": ["no known minimum" if info.minimum is None else rule]
            + [note for note in conditions(study) if not note.startswith("starts in")],
            "controls": [asdict(item) | {"key": item.key} for item in controls],
            "axes": [(name, [item.key for item in items]) for name, items in axes.items()],
            "firstAxes": first_axes(launch, problem, axes),
            "colours": _colour_choices(info),
            "lines": [_line(styles[name]) for name in names],
            "steps": dict(zip(("low", "high"), step_limits(study), strict=True), value=study.steps),
            "mostCells": most_cells(study),
            "dtype": study.dtype,
        }

    def map(self, asked: Asked, check: Check) -> Iterator[Reply]:
        view = read_view(self._launch, asked)
        colour = values.choice(*_colour_choices(_info(view.problem)))(asked["colour"])
        command = view.command()
        for problem, level in self._levels(view, command, check):
            check()
            yield _picture(_info(problem), level, colour) | {"command": command}

    def _levels(self, view: View, command: str, check: Check) -> Iterator[tuple[Problem, Level]]:
        key = command, view.sides[0].name, view.sides[1].name
        if self._kept and self._kept[0] == key:
            yield self._kept[1]
            return
        first, self._kept, self._moved = view.problem, None, {}
        while not self._kept:
            problem = view.problem
            try:
                for level in cells.levels(
                    view, ("basin", "settled", _error(_info(problem))), check
                ):
                    yield problem, level
                self._kept = key, (problem, level)
            except Beaten as beaten:  # as in `run`, the target moves and all is judged again
                study = moved(problem.study, problem.code, problem.options, *beaten.args)
                self._moved = {first: replace(problem, study=study)}
                view = replace(view, problem=self._moved[first])

    def _view(self, asked: Asked) -> View:
        """Judged as the map on show is."""
        view = read_view(self._launch, asked)
        return replace(view, problem=self._moved.get(view.problem, view.problem))

    def point(self, asked: Asked, check: Check) -> Iterator[Reply]:
        view = self._view(asked)
        info, at = _info(view.problem), _cell(view, asked["cell"])
        number = values.whole(0, len(view.problem.study.optimizers) - 1)(asked["map"])
        outcomes = cells.compute(view, number, cells.job_of(view, number), at, check)
        end = outcomes.pop("end").ravel()
        run = {name: column.item() for name, column in outcomes.items()}
        rows = [(s.name, values.number_text(v[0])) for s, v in zip(view.sides, at, strict=True)]
        rows.append(("status", analysis.STATUSES[run["status"]]))
        if np.isfinite(run["basin"]):
            rows.append(("basin", analysis.basin_name(info, int(run["basin"]))))
        counts = {"settled": "steps to converge", "diverged_at": "diverged at step"}
        rows += [(label, f"{run[n]:,.0f}") for n, label in counts.items() if np.isfinite(run[n])]
        errors = [name for name in (_error(info), "distance", "validation_loss") if name in run]
        rows += [
            (f"final {n.replace('_', ' ')}", f"{run[n]:.6g}") for n in errors if np.isfinite(run[n])
        ]
        yield {"rows": rows + [("end", values.brief_point(tuple(end)))] * bool(len(end))}

    def paths(self, asked: Asked, check: Check) -> Iterator[Reply]:
        view = self._view(asked)
        if "cell" in asked:
            at = _cell(view, asked["cell"])
        else:
            at = [np.array([values.number(asked["picked"][side])]) for side in range(2)]
            check_settings(view, *at)
        study, code, info = view.study(*at), view.problem.code, _info(view.problem)
        plane = [info.variables[place] for place in getattr(study.functions[0].starts, "plane", ())]
        error, tracks = _error(info), []
        wanted = ["function", "step", "status", "diverged_at", *plane, *{"value", error}]
        for optimizer, rule in zip(study.optimizers, code.rules, strict=True):
            check()
            alone = replace(study, optimizers=(optimizer,))
            tracks.append(trace_study(alone, replace(code, rules=(rule,)))[wanted])
        check()
        contours = contour_grids(study, code, pd.concat(tracks)).get(info.name)
        names = [*plane, "value", "value"][:2]
        yield {
            "picked": [float(side[0]) for side in at],
            "names": names,
            "error": error,
            "optima": _optima(info),
            "terrain": contours and _terrain(info, contours),
            "tracks": [_track(track, [*names, error]) for track in tracks],
        }


def _cell(view: View, cell: Any) -> list[Any]:
    axes = [side.axis.values for side in view.sides]
    return [axis[[values.whole(0, len(axis) - 1)(n)]] for axis, n in zip(axes, cell, strict=True)]


def _line(style: dict[str, Any]) -> Reply:
    named = {"-": [], "--": [3.7, 1.6], ":": [1, 1.65], "-.": [6.4, 1.6, 1, 1.6]}
    dashes = style["linestyle"]
    return {"colour": style["color"], "dashes": named[dashes] if dashes in named else dashes[1]}


def _picture(info: FunctionInfo, level: Level, colour: str) -> Reply:
    if colour == "status":
        colouring = analysis.colour_statuses(level.maps)
    elif colour in ("basin", "steps") and info.minimum is not None:
        colouring = analysis.colour_basins(info, level.maps, colour == "basin")
    else:
        colouring = analysis.colour_errors(info, level.maps, _error(info))
    shares = [analysis.outcome_shares(info, runs, colouring.by_minimum) for runs in level.maps]
    return {
        "optima": _optima(info),
        "stride": level.stride,
        "side": len(colouring.pixels[0]),
        "progress": level.progress,
        "legend": [(item.get_label(), to_hex(item.get_facecolor())) for item in colouring.legend],
        "bar": colouring.bar and _bar(colouring.bar),
        "shares": [[(name, share, to_hex(look)) for name, share, look in own] for own in shares],
        "pixels": b"".join(pixels[::-1].tobytes() for pixels in colouring.pixels),
    }


def _bar(bar: ColourBar) -> Reply:
    places, labels = bar.scale.ticks(5)
    return {
        "label": bar.label,
        "colours": [*map(to_hex, bar.colours(np.linspace(0, 1, 16)))],
        "ticks": [*zip(bar.scale.share(places).tolist(), labels, strict=True)],
    }


def _numbers(column: Any) -> list[float | None]:
    """JSON has no infinity or NaN."""
    numbers = np.asarray(column, float)
    return np.where(np.isfinite(numbers), numbers, None).tolist()  # type: ignore[call-overload]


def _track(track: pd.DataFrame, columns: list[str]) -> Reply:
    status = str(track["status"].iloc[0])
    track = track[~(track["step"] > track["diverged_at"])]
    named = zip(("step", "x", "y", "error"), ("step", *columns), strict=True)
    return {"status": status} | {key: _numbers(track[name]) for key, name in named}


def _terrain(info: FunctionInfo, contours: Contours) -> Reply:
    """Bands of height, as rings in grid units. In one dimension, the function's curve."""
    reply: Reply = {"x": contours.x[[0, -1]].tolist(), "y": contours.y[[0, -1]].tolist()}
    reply["plane"] = contours.plane
    if len(contours.y) == 1:
        return reply | {"curve": _numbers(contours.values[0])}
    bar = analysis.terrain_bar(info, contours)
    heights = np.ma.masked_invalid(bar.scale.share(analysis.terrain_heights(info, contours)))
    generator: Any = contourpy.contour_generator(z=heights, fill_type="OuterOffset")
    edges, bands = np.linspace(-1e-9, 1 + 1e-9, bar.colours.N + 1), []
    for level, (polygons, offsets) in enumerate(generator.multi_filled(edges)):
        rings = [
            ring.round(1).ravel().tolist()
            for points, ends in zip(polygons, offsets, strict=True)
            for ring in np.split(points, ends[1:-1])
        ]
        bands.append({"colour": to_hex(bar.colours(level)), "rings": rings})
    return reply | {"bands": bands, "points": len(contours.x)}
