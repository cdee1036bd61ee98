"""The command line. It turns words into the API's keywords and prints; it decides nothing."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import click

from ..kernels import InputError, canonical
from . import explore as explore  # each adds its command to the group
from . import reproduce as reproduce
from . import tune as tune
from .commands import group

BAD_INPUT, FAILED, INTERRUPTED = 2, 1, 130
_RESUME = " Finished parts are kept, and the same command continues from them."


def status_of(args: Sequence[str]) -> int:
    """Run a command and give its exit status."""
    # As a short option, -h would also be found inside a value such as -hypot(x,y).
    args = ["--help" if word == "-h" else word for word in args] or ["--help"]
    if canonical(args[0]) not in group.commands and args[0] not in ("--help", "--version"):
        args.insert(0, "run")
    resume = _RESUME if canonical(args[0]) == "run" else ""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: click.echo(
                f"Warning: {message}", err=True
            )
            return group.main(args, "python -m sweep", standalone_mode=False) or 0
    except InputError as error:
        return _say(f"Error: {error}", BAD_INPUT)
    except click.ClickException as error:
        return _say(f"Error: {error.format_message()}", BAD_INPUT)
    except (click.Abort, KeyboardInterrupt):
        return _say(f"Interrupted.{resume}", INTERRUPTED)
    except (OSError, MemoryError) as error:
        return _say(f"Error: {str(error).rstrip('.') or 'out of memory'}.{resume}", FAILED)


def _say(message: str, status: int) -> int:
    click.echo(message, err=True)
    return status


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a pipe on Windows lacks most characters
            stream.reconfigure(errors="backslashreplace")
    status = status_of(sys.argv[1:])
    if status == INTERRUPTED:  # a usual exit would wait for a compiler that was left behind
        sys.stdout.flush()
        os._exit(status)
    sys.exit(status)
