"""What the terminal shows."""

import inspect
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..kernels import Catalogue
from ..options import values
from ..options.declarations import Options
from ..results.preparation import Prepared
from ..study.placement import known

if TYPE_CHECKING:
    from ..analysis import Table
    from ..results.contents import Contents

WIDTH = 100


def _grid(headings: Sequence[str], rows: Iterable[Sequence[str]], right: Sequence[bool]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading, numeric in zip(headings, right, strict=True):
        side: Any = "right" if numeric else "left"
        grid.add_column(Text(heading), justify=side, no_wrap=numeric, overflow="fold")
    for row in rows:
        grid.add_row(*map(Text, row))  # as Text, so that brackets in a name are not markup
    Console(width=WIDTH).print(grid)


def paragraphs(texts: Iterable[str]) -> None:
    for text in texts:
        # A command stays on one line, to be pasted.
        is_command = text.startswith(("python -m sweep", "import ", "torch."))
        click.echo(
            textwrap.indent(text, "  ")
            if is_command
            else textwrap.fill(text, WIDTH, break_on_hyphens=False)
        )
    click.echo()


def table(shown: "Table") -> None:
    from ..analysis import formatted, numeric_columns

    cells = formatted(shown)
    paragraphs([shown.title])
    _grid(list(cells.columns), cells.to_numpy().tolist(), numeric_columns(shown.frame))
    click.echo()
    if shown.note:
        paragraphs([shown.note])


def plan(prepared: Prepared) -> None:
    if not prepared.options.quiet:
        paragraphs(prepared.described())


def findings(contents: "Contents") -> None:
    from ..analysis import ranked_table, verdict

    record = contents.record(with_paths=False)
    for name in record.functions:
        table(ranked_table(record, name))
        paragraphs(verdict(record, name))


def saved(path: Path | None, options: Options) -> None:
    if path is not None:
        click.echo(f"Saved in {path}")
        if not options.no_plots:
            click.echo(f"Open {path / 'report.html'} for the figures.")


def _about(code: Any) -> str:
    return (inspect.getdoc(code) or "").partition("\n")[0]


def catalogues(catalogue: Catalogue) -> None:
    functions = []
    for item in catalogue.functions.values():
        minimum = known(item.minimum, item.dim or 2)
        about = [_about(item.formula), *(f"--{n} {c.default:g}" for n, c in item.constants.items())]
        functions.append(
            [
                item.name,
                "data" if item.trains else str(item.dim or "any"),
                "" if item.box is None else values.box_text(values.box(item.box)),
                "" if minimum is None else f"{minimum:.6g}",
                " ".join(about),
            ]
        )
    _grid(["Function", "Dim", "Box", "Minimum", "About"], functions, [False] * 3 + [True, False])
    click.echo("\n`--func classic` is the first six. A minimum is given for two dimensions.\n")
    optimizers = [
        [
            item.name,
            " ".join(f"{name}={p.default:g}" for name, p in item.parameters.items()),
            _about(item.rule),
        ]
        for item in catalogue.optimizers.values()
    ]
    _grid(["Optimizer", "Parameters and defaults", "About"], optimizers, [False] * 3)
    click.echo("\nEach parameter is a flag and an axis: --lr 0.01,0.1 or --adam.beta1 0:0.9:0.1")
