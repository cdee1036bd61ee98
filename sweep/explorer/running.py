"""Start the explorer, and stop it."""

import asyncio
import atexit
import html
import importlib.util
import secrets
import sys
import threading
import webbrowser
from concurrent.futures import Future
from typing import Any, Self

from ..kernels import InputError
from ..options.declarations import read_declared
from ..options.keywords import File, takes_options
from .options import EXPLORE_DECLARED


class Explorer:
    """A running explorer. A notebook shows it in the cell."""

    def __init__(self, source: File | None, port: int, given: Any) -> None:
        if importlib.util.find_spec("tornado") is None:
            raise InputError(
                "explore needs Tornado, which is in the explore extra. Run `make explore`, or: "
                'python -m pip install "basinsweep[explore]"'
            )
        from .launch import Launch
        from .server import listen, serve

        listener, token = listen(port), secrets.token_urlsafe(18)
        try:
            launch = Launch(source, given)
        except BaseException:
            listener.close()
            raise
        self.address = f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/"
        self._stop: Future[None] = Future()
        serving = serve(launch, listener, token, self._stop)
        self._thread = threading.Thread(target=asyncio.run, args=(serving,), daemon=True)
        self._thread.start()
        atexit.register(self._explain_exit)

    def wait(self) -> None:
        """Serve until Ctrl-C. A script needs this, since the explorer ends with its process."""
        with self:
            while self._thread.is_alive():
                self._thread.join(0.1)  # a wait with no timeout can sleep through Ctrl-C

    def close(self) -> None:
        atexit.unregister(self._explain_exit)
        if not self._stop.done():
            self._stop.set_result(None)
        self._thread.join(0.5)

    def _explain_exit(self) -> None:
        if not hasattr(sys, "ps1"):
            hint = "The explorer ends with this script. To keep it: sweep.explore(...).wait()"
            print(hint, file=sys.stderr)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Explorer at {self.address}>"

    def _repr_html_(self) -> str:
        return (
            f'<iframe src="{html.escape(self.address)}" allow="clipboard-write" title="Explorer" '
            'style="width: 100%; height: 720px; border: 1px solid #dde2e9"></iframe>'
        )


@takes_options
def explore(
    source: File | None = None, /, *, port: int = 0, no_browser: bool = False, **options: Any
) -> Explorer:
    """Open a live map of ``run``'s options, of a study file or of a result folder.

    It serves in the background until ``close()``. In a script, call ``wait()``::

        sweep.explore(func="himmelblau", opt="sgdm,adam,dmadam").wait()
    """
    own = read_declared(EXPLORE_DECLARED, {"port": port or 0, "no_browser": no_browser})
    explorer = Explorer(source, own["port"], options)
    print(f"Exploring at {explorer.address}", flush=True)
    if not own["no_browser"] and "ipykernel" not in sys.modules:
        # On a thread, because opening a browser in a terminal waits until it is closed.
        threading.Thread(target=webbrowser.open, args=(explorer.address,), daemon=True).start()
    return explorer
