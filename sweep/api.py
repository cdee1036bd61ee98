"""The Python entry points. Their keywords are the command line's options."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from .kernels import InputError
from .options import values
from .options.declarations import REPORT_OPTIONS, flag, flattened
from .options.keywords import File, takes_options
from .options.parsing import read_options
from .result import Result
from .results.batches import prepare_studies, run_studies
from .results.contents import open_contents
from .results.preparation import RESULTS, Prepared
from .results.publishing import REPORT, TUNING, publish, publish_merged
from .results.running import unstarted
from .store.folder import read_manifest
from .store.format import digest_of


def _single(file: File | None, options: Mapping[str, Any], traced: bool = False) -> list[Prepared]:
    studies = prepare_studies(file, options, traced=traced)
    if len(studies) > 1:
        raise InputError(f"that file holds {len(studies)} studies. Use sweep.run_batch.")
    return studies


def _results(studies: list[Prepared]) -> list[Result]:
    return [Result(contents) for contents in run_studies(studies) or map(unstarted, studies)]


@takes_options
def run(file: File | None = None, /, **options: Any) -> Result:
    """Run a study, given by keywords or by a TOML file that they override.

    The result stays in memory; ``out=DIR`` also stores it, with figures and a report::

        sweep.run(func="bukin", eta0="1:10")
        sweep.run(func="booth", opt={"adam": {"lr": [0.01, 0.1]}, "sgd": {}}, start=[(-8, 8)])
    """
    return _results(_single(file, options))[0]


@takes_options
def run_batch(file: File, /, **options: Any) -> list[Result]:
    """Run every ``[[study]]`` of a TOML file."""
    return _results(prepare_studies(file, options))


@takes_options
def trace(file: File | None = None, /, *, animate: bool = False, **options: Any) -> pd.DataFrame:
    """Every step of a few runs, by default from the function's own start."""
    studies = _single(file, options, traced=True)
    if animate and not studies[0].out:
        raise InputError("animate writes a GIF, so give out=DIR too.")
    done = run_studies(studies, animate=animate)
    return done[0].paths[0] if done else pd.DataFrame()


def load(path: File, *, function: Any = None, optimizer: Any = None, columns: Any = None) -> Result:
    """Open a stored result. Runs are read only when asked for, and only those selected."""
    return Result(open_contents(values.path(path)), function, optimizer, columns)


def _distinct(paths: Iterable[Path]) -> list[Path]:
    return list({path.resolve(): path for path in paths}.values())


def _studies_in(path: Path) -> list[Path]:
    manifest = read_manifest(path)
    if "plan" not in manifest and not manifest["finished"]:
        raise InputError(f"{path} is unfinished. Repeat the command that began it.")
    return [path / name for name in manifest.get("studies", ["."])]


def report(folders: File | Iterable[File], /, **options: Any) -> Path:
    """Draw one stored result again, or merge several, computing no run. Returns the page."""
    for key in flattened(options):
        if key not in REPORT_OPTIONS:
            raise InputError(f"{flag(key)} does not apply: a report is made from stored runs.")
    chosen = read_options(options)
    paths = _distinct(map(values.path, values.listed(folders)))
    if not paths:
        raise InputError("give one or more result folders.")
    sources = _distinct(source for path in paths for source in _studies_in(path))
    studies = [open_contents(source) for source in sources]
    own_folder = len(paths) == 1 and (chosen.out or paths[0]).resolve() == paths[0].resolve()
    if own_folder and sources == paths:
        publish(studies[0], chosen)
        return paths[0] / REPORT
    if own_folder and read_manifest(paths[0])["kind"] == TUNING:
        from .tuning.publishing import redraw_tuning

        redraw_tuning(paths[0], studies, chosen)
        return paths[0] / REPORT
    digest = digest_of([read_manifest(source)["fingerprint"] for source in sources])
    out = paths[0] if own_folder else chosen.out or RESULTS / f"report-{digest[:6]}"
    if any(out.resolve() == source.resolve() for source in sources):
        raise InputError(f"--out: {out} is one of the results to merge. Choose a new folder.")
    publish_merged(studies, out, chosen)
    return out / REPORT
