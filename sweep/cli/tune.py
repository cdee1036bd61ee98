"""The ``tune`` command."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from ..options.declarations import DECLARED
from ..results.preparation import dry_run
from ..tuning.options import SEARCH_DECLARED
from ..tuning.preparation import prepare_tuning
from . import printing
from .commands import group, one_file, with_rest
from .flags import OPEN_ENDED, typed_options, with_flags

if TYPE_CHECKING:
    from ..tuning.result import Tuning

_TUNE = DECLARED | SEARCH_DECLARED
_RANGE_HELP = """\b
Each optimizer has ranges of its own, which --dry-run shows. To change them:
  --lr 1e-4:1        search this range, for every optimizer that has lr
  --adam.beta1 0.9   fix a parameter, for one optimizer
  --clip 0.1:100     also search a parameter that is otherwise left alone
  --schedule exp     also search the decay

--grid, --random and --start place the fresh starts on which the winners are measured."""


def _show(tuning: "Tuning") -> None:
    from ..analysis import ranges_table, shared_tables, shared_verdict, tuned_table, tuned_verdict

    if tuning.is_shared:
        for table in shared_tables(tuning.findings):
            printing.table(table)
        printing.paragraphs(shared_verdict(tuning.findings))
        return
    for tuned, record in tuning.findings:
        if len(tuned.recommended):
            printing.table(tuned_table(tuned, record))
            printing.table(ranges_table(tuned))
        printing.paragraphs(tuned_verdict(tuned, record))


@group.command(context_settings=OPEN_ENDED, epilog=_RANGE_HELP)
@with_flags(_TUNE)
@with_rest
def tune(rest: Sequence[str], **known: Any) -> None:
    """Search settings on an equal budget, and check the winners on fresh starts."""
    given, positional = typed_options(_TUNE, known, rest)
    prepared = prepare_tuning(one_file(positional), given, stored=True)
    if dry_run([prepared]):
        return
    printing.plan(prepared)
    from ..tuning.running import run_tuning

    tuning = run_tuning(prepared, _show)
    printing.saved(tuning.path, prepared.options)
    if tuning.path and tuning.toml:
        click.echo(f"The winners are in {tuning.path / 'best.toml'}, which `run` accepts.")
