"""The commands. Heavy libraries are imported only once the options have passed their checks."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from .. import __version__
from ..kernels import FUNCTIONS, InputError, cache_folder, canonical, clear_cache, suggestion
from ..options import values
from ..options.declarations import DECLARED, REPORT_OPTIONS, Declaration, blaming
from ..options.parsing import read_options
from ..results.batches import prepare_studies, run_studies
from ..results.preparation import Prepared
from ..study.estimate import size_text
from . import printing
from .flags import AXIS_HELP, OPEN_ENDED, typed_options, with_flags

_EXAMPLES = """\b
Examples:
  python -m sweep --func bukin --eta0 1:10
  python -m sweep --func himmelblau --opt adam,dmadam --grid 1024
  python -m sweep --func "x^2 + 10*sin(y)^2" --box -4:4,-4:4 --adam.lr 0.01,0.1
  python -m sweep tune --func bukin

`run` is the default command; `python -m sweep run --help` lists its options."""

with_rest = click.argument("rest", nargs=-1, type=click.UNPROCESSED, metavar="[STUDY.toml]")


@click.group(
    epilog=_EXAMPLES,
    context_settings={
        "max_content_width": 100,
        "token_normalize_func": lambda word: word.lower().replace("_", "-"),
    },
)
@click.version_option(__version__, prog_name="basinsweep")
def group() -> None:
    """Learn how optimizers behave, from thousands of starts and settings at once."""


def one_file(positional: Sequence[str]) -> str | None:
    for word in positional:
        if len(positional) > 1 or not (word.lower().endswith(".toml") or Path(word).exists()):
            hint = suggestion(word, group.commands) if len(positional) == 1 else ""
            if canonical(word) in FUNCTIONS:
                hint = f" Did you mean --func {word}?"
            raise InputError(
                f"{word[:60]!r} is not a command, an option or a study file.{hint} Options begin "
                "with --, lists have no spaces, and a formula goes in quotes."
            )
    return positional[0] if positional else None


def _run(studies: Sequence[Prepared], animate: bool = False) -> None:
    done = run_studies(studies, printing.plan, printing.findings, animate)
    for path in dict.fromkeys(studies[0].merged_out or item.path for item in done):
        printing.saved(path, studies[0].options)


@group.command(context_settings=OPEN_ENDED, epilog=AXIS_HELP)
@with_flags(DECLARED)
@with_rest
def run(rest: Sequence[str], **known: Any) -> None:
    """Sweep settings and starts, rank them, and draw the result."""
    given, positional = typed_options(DECLARED, known, rest)
    _run(prepare_studies(one_file(positional), given, stored=True))


_TRACE = DECLARED | {
    "animate": Declaration(values.switch, None, "Also write the paths as a GIF."),
    "row": Declaration(values.whole(0, 2**62), "N", "With a result folder: trace that run again."),
}


@group.command(context_settings=OPEN_ENDED, epilog=AXIS_HELP)
@with_flags(_TRACE)
@with_rest
def trace(rest: Sequence[str], **known: Any) -> None:
    """Draw the paths of a few runs, with their convergence curves."""
    given, positional = typed_options(_TRACE, known, rest)
    source, animate = one_file(positional), given.pop("animate", False)
    if ("row" in given) != (source is not None and Path(source).is_dir()):
        raise InputError("to trace a stored run, give its folder and its row: trace DIR --row 17")
    if source is None or "row" not in given:
        _run(prepare_studies(source, given, stored=True, traced=True), animate)
        return
    with blaming("--row"):
        row = _TRACE["row"].read(given.pop("row"))
    from ..results.contents import open_contents
    from ..results.retracing import prepare_retrace

    _run([prepare_retrace(open_contents(Path(source)), row, given, True)], animate)


def _some(*names: str) -> Mapping[str, Declaration]:
    return {name: DECLARED[name] for name in names}


@group.command()
@with_flags(_some(*REPORT_OPTIONS))
@click.argument("folders", nargs=-1, required=True, metavar="DIR...")
def report(folders: Sequence[str], **known: Any) -> None:
    """Redraw a stored result, or merge several, computing no run."""
    given = typed_options(DECLARED, known)[0]
    options = read_options(given)
    from .. import api

    printing.saved(api.report(folders, **given).parent, options)


@group.command("list")
@with_flags(_some("plugin"))
def list_catalogues(**known: Any) -> None:
    """Show the functions and optimizers, with their defaults."""
    printing.catalogues(read_options(typed_options(DECLARED, known)[0]).catalogue)


@group.command("clear-cache")
def clear() -> None:
    """Remove the compiled kernels."""
    click.echo(f"Freed {size_text(clear_cache())} in {cache_folder()}")
