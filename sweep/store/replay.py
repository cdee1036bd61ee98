"""Runs that were not kept, computed again for the few settings that figures show."""

import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import IO

import numpy as np

from ..execution.execute import Execution, Workers
from ..execution.frames import run_columns
from ..execution.progress import Progress
from ..kernels import Columns
from ..study.jobs import Job
from ..study.plan import Chunk, Plan


class ReplayedParts:
    """Each chunk is computed once, and waits in a nameless file that not even a kill leaves."""

    def __init__(self, plan: Plan, jobs: Sequence[Job], threads: int, quiet: bool) -> None:
        self._plan, self._jobs, self._threads, self._quiet = plan, jobs, threads, quiet
        self._file: IO[bytes] | None = None
        self._offsets: dict[int, dict[str, int]] = {}
        self._lock = threading.Lock()

    def __contains__(self, chunk: Chunk) -> bool:
        return True

    def read(self, chunks: Iterable[Chunk], names: Sequence[str]) -> Iterator[Columns]:
        chunks = list(chunks)
        if missing := [chunk for chunk in chunks if chunk.index not in self._offsets]:
            execution = Execution(self._plan, self._jobs, Workers(self._threads), quiet=True)

            def replay(chunk: Chunk) -> None:
                self._keep(chunk, execution.compute(chunk))

            progress = Progress(len(missing), self._quiet)
            with closing(progress), closing(execution.map(replay, missing)) as done:
                progress.advance(0)
                for _ in done:
                    progress.advance(1)
        for chunk in chunks:
            yield run_columns(self._plan, chunk, self._recall(chunk, {*names, "end"}), names)

    def _keep(self, chunk: Chunk, outcomes: Columns) -> None:
        with self._lock:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            offsets = {}
            for name, values in outcomes.items():
                offsets[name] = self._file.seek(0, 2)
                np.save(self._file, values)
            self._offsets[chunk.index] = offsets

    def _recall(self, chunk: Chunk, names: set[str]) -> Columns:
        assert self._file is not None
        outcomes = {}
        with self._lock:
            for name in names & self._offsets[chunk.index].keys():
                self._file.seek(self._offsets[chunk.index][name])
                outcomes[name] = np.load(self._file)
        return outcomes
