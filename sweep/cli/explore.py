"""The ``explore`` command."""

from collections.abc import Sequence
from typing import Any

import click

from ..explorer.options import EXPLORE_DECLARED
from ..options.declarations import DECLARED
from .commands import group, one_file
from .flags import AXIS_HELP, OPEN_ENDED, typed_options, with_flags

_EXPLORE = EXPLORE_DECLARED | DECLARED


@group.command(context_settings=OPEN_ENDED, epilog=AXIS_HELP)
@with_flags(_EXPLORE)
@click.argument("rest", nargs=-1, type=click.UNPROCESSED, metavar="[DIR|STUDY.toml]")
def explore(rest: Sequence[str], **known: Any) -> None:
    """Open a live map that is computed afresh as you pan and zoom."""
    given, positional = typed_options(_EXPLORE, known, rest)
    from ..explorer import running

    explorer = running.explore(one_file(positional), **given)
    click.echo("Ctrl-C stops it.", err=True)
    explorer.wait()
