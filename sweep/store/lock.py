"""One writer to a folder at a time, also on file systems that have no locks."""

import contextlib
import errno
import os
import re
import socket
import sys
import threading
import uuid
from collections.abc import Iterator
from pathlib import Path

from ..kernels import InputError

LOCK = ".basinsweep-lock"
_MARKER = re.compile(rf"{re.escape(LOCK)}-(?P<host>.*)-(?P<pid>\d{{1,9}})-[0-9a-f]{{32}}")
_TOUCH_SECONDS, _STALE_SECONDS = 10.0, 120.0


def is_lock(name: str) -> bool:
    return name == LOCK or bool(_MARKER.fullmatch(name))


def _busy(folder: Path, advice: str = "Wait") -> InputError:
    return InputError(f"another process is writing {folder}. {advice}, or change --out.")


def _system_lock(descriptor: int) -> None:
    """Released when the file is closed, or the process ends."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _system_unlock(descriptor: int) -> None:
    """Closing is not enough where a forked child has the file open too."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_UN)


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        flags = os.O_RDWR | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0)
        descriptor = os.open(folder / LOCK, flags, 0o666)
        stack.callback(os.close, descriptor)
        try:
            _system_lock(descriptor)
            stack.callback(_system_unlock, descriptor)
        except OSError as error:
            if error.errno in (errno.EAGAIN, errno.EACCES):
                raise _busy(folder) from None
            stack.enter_context(_marked(folder))
        yield


@contextlib.contextmanager
def _marked(folder: Path) -> Iterator[None]:
    """Leave a marker, then look for others: of two processes, at least one sees the other's.

    A writer keeps touching its marker, which is how another machine can tell that it is alive.
    """
    import psutil

    host = re.sub(r"[^\w.]", "_", socket.gethostname())
    own, finished = folder / f"{LOCK}-{host}-{os.getpid()}-{uuid.uuid4().hex}", threading.Event()

    def keep_touching() -> None:
        while not finished.wait(_TOUCH_SECONDS):
            with contextlib.suppress(OSError):
                os.utime(own)

    own.touch()
    try:
        now = own.stat().st_mtime  # by the file server's clock
        for path in folder.iterdir():
            if path == own or not (marker := _MARKER.fullmatch(path.name)):
                continue
            ended = marker["host"] == host and not psutil.pid_exists(int(marker["pid"]))
            with contextlib.suppress(FileNotFoundError):
                if not ended and now - path.stat().st_mtime < _STALE_SECONDS:
                    advice = f"It is on {marker['host']}. Wait (two minutes, if it was killed)"
                    raise _busy(folder, advice)
                path.unlink()
        threading.Thread(target=keep_touching, daemon=True).start()
        yield
    finally:
        finished.set()
        own.unlink(missing_ok=True)
