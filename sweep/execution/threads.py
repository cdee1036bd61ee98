"""Spread work over joblib's threads, with results in order and only a few in flight."""

import collections
import contextlib
import functools
import itertools
import os
import queue
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, wait
from typing import Any, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_IN_FLIGHT_A_THREAD = 4
# Starting threads takes as long as a small study, so idle ones wait a little for the next.
_LINGER_SECONDS = 1.0
_POLL_SECONDS = 0.1


@functools.cache
def core_count() -> int:
    import joblib

    return int(joblib.cpu_count())


def _settle(call: Callable[[], Outcome], future: Future[Outcome]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)


class _ThreadPool:
    """Threads that serve a queue. joblib's own generators would run ahead of their reader."""

    def __init__(self, threads: int) -> None:
        import joblib

        # Not a SimpleQueue, which can miss its timeout and wait for ever.
        self._tasks: queue.Queue[tuple[Callable[[], Any], Future[Any]]] = queue.Queue()
        self._lock, self._users, self._closed = threading.Lock(), 1, False
        self.key = threads, os.getpid()  # a forked child has none of these threads
        parallel = joblib.Parallel(threads, "threading", batch_size=1)
        servers = [joblib.delayed(self._serve)()] * threads
        # As a daemon, so that no way of exiting the process waits for it.
        threading.Thread(target=parallel, args=(servers,), daemon=True).start()

    def acquire(self) -> bool:
        """False if its threads have begun to stop."""
        with self._lock:
            self._users += 1
            return not self._closed

    def release(self) -> None:
        with self._lock:
            self._users -= 1

    def submit(self, call: Callable[[], Outcome]) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        self._tasks.put((call, future))
        return future

    def _serve(self) -> None:
        while not self._closed:
            try:
                _settle(*self._tasks.get(timeout=_LINGER_SECONDS))
            except queue.Empty:
                with self._lock:
                    self._closed = self._closed or not self._users


_latest: list[_ThreadPool] = []


@contextlib.contextmanager
def _thread_pool(threads: int) -> Iterator[_ThreadPool]:
    pool = next((pool for pool in _latest if pool.key == (threads, os.getpid())), None)
    if not (pool and pool.acquire()):
        pool = _ThreadPool(threads)  # acquired by its maker
        _latest[:] = [pool]
    try:
        yield pool
    finally:
        pool.release()


def ordered_map(
    work: Callable[[Item], Outcome], items: Iterable[Item], threads: int, halt: Callable[[], None]
) -> Generator[Outcome]:
    """``map(work, items)``. Closing it calls ``halt``, and waits until no thread is working."""
    if threads == 1:
        yield from map(work, items)
        return
    calls = (functools.partial(work, item) for item in items)
    pending: collections.deque[Future[Outcome]] = collections.deque()
    with _thread_pool(threads) as pool:
        try:
            while True:
                room = _IN_FLIGHT_A_THREAD * threads - len(pending)
                pending.extend(map(pool.submit, itertools.islice(calls, room)))
                if not pending:
                    return
                while wait([pending[0]], _POLL_SECONDS).not_done:
                    pass  # a wait with no timeout can sleep through Ctrl-C
                yield pending.popleft().result()
        finally:
            working = [future for future in pending if not future.cancel()]
            halt()
            wait(working)
