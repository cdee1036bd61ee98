"""Serve the page and answer it, on loopback, to whoever has the token."""

import asyncio
import contextlib
import errno
import functools
import json
import logging
import secrets
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from importlib import resources
from typing import Any

from tornado import httpserver, web, websocket

from ..kernels import InputError
from .launch import Launch
from .replies import Replies

MAX_PAGES, MAX_MESSAGE_BYTES = 16, 2**17
_KINDS = ("problem", "map", "point", "paths")
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; connect-src ws://"
)
_log = logging.getLogger(__name__)


class _Dropped(Exception):
    """The page has asked for something else, or has gone."""


class _Latest:
    """A thread that does only the newest request. ``check`` raises in an older one."""

    def __init__(self, answer: Callable[[Any, Callable[[], None]], None]) -> None:
        self._answer, self._changed = answer, threading.Condition()
        self._request: Any = None
        self._closed = False
        threading.Thread(target=self._serve, daemon=True).start()

    def put(self, request: Any, closing: bool = False) -> None:
        with self._changed:
            self._request, self._closed = request, closing
            self._changed.notify()

    def _check(self, request: Any) -> None:
        if self._request is not request or not threading.main_thread().is_alive():
            raise _Dropped

    def _serve(self) -> None:
        request = None
        while True:
            with self._changed:
                while self._request is request and not self._closed:
                    self._changed.wait()
                if self._closed:
                    return
                request = self._request
            with contextlib.suppress(_Dropped):
                self._answer(request, functools.partial(self._check, request))


class _Guarded(web.RequestHandler):
    def prepare(self) -> None:
        """Another site can reach loopback from the user's browser, under its own host name too."""
        request, own = self.request, f"http://{self.request.host}"
        token = request.path.partition("/")[2].partition("/")[0]
        if not (
            "Host" in request.headers
            and request.host_name in ("127.0.0.1", "localhost")
            and request.headers.get("Origin", own) == own
            and secrets.compare_digest(token.encode(), self.settings["token"].encode())
        ):
            self.set_status(403)
            self.finish("Open the whole address that explore printed.\n")

    def set_default_headers(self) -> None:
        self.set_header("Referrer-Policy", "no-referrer")
        self.set_header("X-Content-Type-Options", "nosniff")
        self.set_header("Cache-Control", "no-store")


class _File(_Guarded):
    def get(self, name: str) -> None:
        name = name or "page.html"
        if name not in self.settings["files"]:
            self.set_status(404)
            return
        self.set_header("Content-Type", f"{_TYPES[name.rpartition('.')[2]]}; charset=utf-8")
        self.set_header("Content-Security-Policy", _POLICY + self.request.host)
        self.write(self.settings["files"][name])


class _Slash(_Guarded):
    def get(self) -> None:
        self.redirect(f"{self.request.path}/")


class _Socket(_Guarded, websocket.WebSocketHandler):
    def initialize(self) -> None:
        self._workers: dict[str, _Latest] = {}

    def open(self, *_: str, **__: str) -> None:
        if len(self.settings["pages"]) >= MAX_PAGES:
            self.close(1013, f"{MAX_PAGES} pages are open already. Close one, and reload.")
            return
        self.settings["pages"].add(self)
        self._loop, replies = asyncio.get_running_loop(), Replies(self.settings["launch"])
        for kind in _KINDS:
            self._workers[kind] = _Latest(functools.partial(self._answer, getattr(replies, kind)))

    def on_message(self, message: str | bytes) -> None:
        try:
            request = json.loads(message)
            worker = self._workers[request["kind"]]
            request = {"kind": request["kind"], "id": int(request["id"]), "view": request["view"]}
        except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
            self.close(1003, "The page sent something that is not a request.")
        else:
            worker.put(request)

    def on_close(self) -> None:
        self.settings["pages"].discard(self)
        while self._workers:
            self._workers.popitem()[1].put(None, closing=True)

    def _answer(self, replies: Any, request: dict[str, Any], check: Callable[[], None]) -> None:
        label = {"kind": request["kind"], "id": request["id"]}
        try:
            for reply in replies(request["view"], check):
                self._send(label | reply, check)
        except _Dropped:
            raise
        except Exception as error:
            message = str(error)
            if not isinstance(error, InputError):  # as from an address that was edited by hand
                _log.debug("a request failed", exc_info=True)
                message = f"this view cannot be computed ({type(error).__name__}: {message[:200]})."
            self._send(label | {"refused": message, "field": getattr(error, "field", "")}, check)

    def _send(self, reply: dict[str, Any], check: Callable[[], None]) -> None:
        """A line of JSON, then any pixels. It waits for a slow page, so that nothing piles up."""
        pixels = reply.pop("pixels", b"")
        message = json.dumps(reply, allow_nan=False).encode() + b"\n" + pixels

        async def write() -> None:
            with contextlib.suppress(websocket.WebSocketClosedError):
                await self.write_message(message, binary=True)

        check()
        sent = asyncio.run_coroutine_threadsafe(write(), self._loop)
        while wait([sent], 0.1).not_done and not self._loop.is_closed():
            pass


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else "cannot be opened"
        raise InputError(
            f"--port: {port} {cause}. Give another, or leave --port out to take a free one."
        ) from None


async def serve(launch: Launch, listener: socket.socket, token: str, stop: Future[None]) -> None:
    folder, pages = resources.files(__package__), set[_Socket]()
    files = {
        f.name: f.read_bytes() for f in folder.iterdir() if f.name.rpartition(".")[2] in _TYPES
    }
    application = web.Application(
        [(r"/[^/]*/socket", _Socket), (r"/[^/]*/(.*)", _File), (r".*", _Slash)],
        launch=launch,
        token=token,
        files=files,
        pages=pages,
        websocket_max_message_size=MAX_MESSAGE_BYTES,
        log_function=lambda _: None,  # a log of addresses would hold the token
    )
    server = httpserver.HTTPServer(application, max_body_size=1024)
    listener.setblocking(False)
    server.add_sockets([listener])
    await asyncio.wrap_future(stop)
    server.stop()
    for page in list(pages):
        page.close(1001)
        page.on_close()
    await server.close_all_connections()
