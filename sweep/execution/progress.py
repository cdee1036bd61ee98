"""A progress bar with the time left, on standard error, once the work proves to be long."""

import contextlib
import datetime
import sys
import threading
import time
from typing import Any

from ..kernels import last_compiling

_PATIENCE_SECONDS = 1.5
_WARM_UP_SECONDS = 3.0  # of timed work, before the time left is estimated
_LOG_EVERY_SECONDS = 15.0  # where there is no terminal to redraw


class Progress:
    """Work is in any unit; threads may report it."""

    def __init__(self, total: float, quiet: bool) -> None:
        self._total, self._quiet = total, quiet
        self._done = self._timed_work = self._timed_seconds = 0.0
        self._began = time.monotonic()
        self._last_work: float | None = None
        self._next_showing = self._began + _PATIENCE_SECONDS
        self._lock = threading.Lock()
        self._bar: Any = None

    def skip(self, work: float) -> None:
        """Work that was already done, and must not count towards the speed."""
        with self._lock:
            self._done += work
            self._show()

    def advance(self, work: float) -> None:
        """Speed is timed from one piece of work to the next, unless a kernel compiled between."""
        with self._lock:
            if work:
                now = time.monotonic()
                if self._last_work is not None and last_compiling() < self._last_work:
                    self._timed_work += work
                    self._timed_seconds += now - self._last_work
                self._done += work
                self._last_work = now
            self._show()

    def _show(self) -> None:
        now = time.monotonic()
        if self._quiet or now < self._next_showing:
            return
        share, left = min(1.0, self._done / self._total), ""
        if self._timed_seconds >= _WARM_UP_SECONDS:
            seconds = self._timed_seconds * (1 - share) * self._total / self._timed_work
            left = f"{datetime.timedelta(seconds=round(min(seconds, 1e12)))} left"
        self._bar = self._bar or _new_bar()
        live = self._bar.console.is_interactive
        if not (live or left or now - self._began >= _LOG_EVERY_SECONDS):
            return  # a line stays in a log, so it waits until it has something to say
        with contextlib.suppress(OSError):  # a full log or a closed terminal must not end the study
            if live:
                self._bar.update(0, completed=share, description=left)
                self._bar.start()
            else:
                line = f"{int(100 * share)}% done, {left}".removesuffix(", ")
                print(line, file=sys.stderr, flush=True)
        self._next_showing = now + (0.1 if live else _LOG_EVERY_SECONDS)

    def close(self) -> None:
        if self._bar is not None and self._bar.live.is_started:
            self._bar.stop()


def _new_bar() -> Any:
    from rich import progress
    from rich.console import Console

    columns = (progress.BarColumn(), "{task.percentage:3.0f}%", "{task.description}")
    console = Console(stderr=True, force_jupyter=False)  # a notebook's bar would need ipywidgets
    bar = progress.Progress(*columns, console=console, transient=True, redirect_stdout=False)
    bar.add_task("", total=1)
    return bar
