"""The same chunks on a Dask cluster. Workers get source text and index ranges, and keep nothing."""

import asyncio
import concurrent.futures
import dataclasses
import functools
import logging
import operator
import pickle
import time
import warnings
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from .. import __version__
from ..kernels import Columns, Data, InputError
from ..options import limits
from ..study.jobs import Job
from ..study.plan import Chunk
from ..versions import ENGINE
from .execute import Workers

CONNECT_SECONDS = 5.0
SILENT_SECONDS = 60.0  # with no answer from the scheduler, or no worker
_POLL_SECONDS = 0.1
_WATCH_SECONDS = 0.5
_RETRIES = 2
_IN_FLIGHT_A_THREAD, _FEWEST_IN_FLIGHT = 3, 24
_NOISY_LOGGERS = ("distributed", "distributed.client", "tornado.application", "asyncio")
_LOST = "the Dask scheduler has stopped, or dropped the work."


class ClusterError(OSError):
    """The cluster failed part of the way through. Finished chunks are kept."""


def _identity() -> str:
    return f"{__version__} (engine {ENGINE})"


def _mismatch(here: str, there: str) -> str:
    return f"basinsweep is {here} here, but {there} on a worker. Install the same one everywhere."


def _with_data(job: Job, data: Data | None) -> Job:
    return dataclasses.replace(job, program=dataclasses.replace(job.program, data=data))


def _compute(identity: str, job: Job, data: Data | None, chunk: bytes) -> Columns:
    from distributed import Reschedule, get_worker

    if _identity() != identity:  # a worker may join after the first check
        raise ClusterError(_mismatch(identity, _identity()))
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def on_step(_: int) -> None:
        if task.state == "cancelled":  # Dask cannot stop a running task itself
            raise Reschedule

    job = _with_data(job, data) if data else job
    return job.compute(pickle.loads(chunk), on_step)


@contextmanager
def cluster_workers(scheduler: Any, in_flight: int | None) -> Iterator[Workers]:
    """``scheduler`` is an address, or a client that stays open afterwards."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask. Install it: pip install ".[cluster]"') from None
    with ExitStack() as stack:
        client = scheduler
        if isinstance(scheduler, str):
            client = stack.enter_context(_connected(scheduler))
        elif not isinstance(client, Client) or client.status != "running" or client.asynchronous:
            raise InputError(
                "--scheduler: give an address, or an open, blocking distributed.Client."
            )
        cluster = _Cluster(client)
        stack.callback(cluster.close)
        wanted = max(_IN_FLIGHT_A_THREAD * cluster.checked_threads(), _FEWEST_IN_FLIGHT)
        yield Workers(in_flight or min(wanted, limits.JOBS), cluster.compute)


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    from distributed import Client
    from distributed.utils import LoopRunner

    with ExitStack() as stack:
        # These log a traceback for each lost connection, which we report once.
        for logger in map(logging.getLogger, _NOISY_LOGGERS):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        try:
            LoopRunner().run_sync(lambda: asyncio.wait_for(_greet(address), CONNECT_SECONDS))
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except Exception as error:
            raise InputError(
                f"--scheduler: cannot reach {address[:100]} ({_cause(error)}). Start one with "
                "`dask scheduler`, and give the address that it prints."
            ) from None
        try:
            yield client
        finally:
            with suppress(OSError):
                client.close(timeout=0.5)


async def _greet(address: str) -> None:
    """A Client waits for ever on a port that is open but is not Dask's, so that is tried first."""
    from distributed import Security, rpc

    async with rpc(address, connection_args=Security().get_connection_args("client")) as server:
        if (kind := (await server.identity())["type"]) in ("Worker", "Nanny"):
            raise ValueError(f"that is a {kind.lower()}'s address")


class _Cluster:
    """All talk with Dask is on its event loop, so that no thread of ours can be left blocked."""

    def __init__(self, client: Any) -> None:
        self._client, self._loop = client, client.loop.asyncio_loop
        self._sent: dict[int, tuple[Job, Any]] = {}  # by pair; a tuning brings new jobs each round
        self._data: dict[str, Any] = {}  # by digest
        self._watching = asyncio.run_coroutine_threadsafe(self._watch(), self._loop)

    def close(self) -> None:
        self._watching.cancel()
        self._sent.clear()
        self._data.clear()

    def checked_threads(self) -> int:
        """How many threads the workers have, once they prove to have this same basinsweep."""
        return self._outcome(self._check(), lambda: None)

    def compute(self, job: Job, chunk: Chunk, on_step: Callable[[int], None]) -> Columns:
        on_step(0)
        return self._outcome(self._fetch(job, chunk), lambda: on_step(0))

    def _outcome(self, work: Coroutine[Any, Any, Any], poll: Callable[[], None]) -> Any:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            while concurrent.futures.wait([future], _POLL_SECONDS).not_done:
                poll()
                self._check_connection()
                if self._watching.done():
                    raise ClusterError(self._watching.result())
            if future.cancelled() or future.exception():
                self._check_connection()
            return future.result()
        except concurrent.futures.CancelledError:
            raise ClusterError(_LOST) from None
        finally:
            future.cancel()

    def _check_connection(self) -> None:
        if self._client.status != "running":
            raise ClusterError(_LOST)

    async def _check(self) -> int:
        threads = await self._client.scheduler.ncores()
        if not threads:
            warnings.warn(
                f"the cluster has no worker. Waiting {SILENT_SECONDS:.0f} s.", stacklevel=1
            )
        try:
            answers = await self._client.run(_identity, on_error="return")
        except Exception as error:
            answers = {"": error}
        for answer in answers.values():
            # A worker that has just died is not at fault, and gets no work.
            if answer != _identity() and not isinstance(answer, OSError):
                there = answer if isinstance(answer, str) else f"unusable ({_cause(answer)})"
                raise InputError(f"--scheduler: {_mismatch(_identity(), there)}")
        return sum(threads.values())

    async def _fetch(self, job: Job, chunk: Chunk) -> Columns:
        import dask

        submit = functools.partial(self._client.submit, pure=False, retries=_RETRIES)

        def send(value: Any) -> Any:
            # A task, since scattered data dies with its worker; and pickled, so that the
            # scheduler needs no basinsweep. It may be large, but it is sent once.
            with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
                return submit(pickle.loads, pickle.dumps(value))

        try:
            if self._sent.get(chunk.pair, [None])[0] is not job:
                work = functools.partial(_compute, _identity(), _with_data(job, None))
                self._sent[chunk.pair] = job, send(work)
            if (data := job.program.data) and data.digest not in self._data:
                self._data[data.digest] = send(data)
            inputs = (data and self._data[data.digest], pickle.dumps(chunk))
            future = submit(operator.call, self._sent[chunk.pair][1], *inputs)
            try:
                return await future
            finally:
                future.release()
        except concurrent.futures.CancelledError:
            raise ClusterError(_LOST) from None
        except Exception as error:
            raise ClusterError(f"a chunk keeps failing on the cluster: {_cause(error)}") from error

    async def _watch(self) -> str:
        """Returns only when waiting has become pointless, with the reason."""
        seen = time.monotonic()
        while time.monotonic() - seen < SILENT_SECONDS:
            await asyncio.sleep(_WATCH_SECONDS)
            try:
                if await asyncio.wait_for(self._client.scheduler.ncores(), SILENT_SECONDS):
                    seen = time.monotonic()
            except Exception:
                return _LOST
        return (
            f"the cluster has had no worker for {SILENT_SECONDS:.0f} s. Start one with "
            "`dask worker ADDRESS`."
        )


def _cause(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}".removesuffix(": ")
