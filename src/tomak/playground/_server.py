"""Starts the playground."""

from __future__ import annotations

import contextlib
import socket
import sys
import threading
import time
import webbrowser
from typing import TYPE_CHECKING

from tomak._support import checks
from tomak.errors import InvalidValueError
from tomak.playground._served import Sources, load_all

if TYPE_CHECKING:
    from starlette.types import ASGIApp

_USUAL_PORT = 8765


def create_app(tokenizers: Sources | None = None) -> ASGIApp:
    """The playground as an ASGI application.

    `tokenizers` lists sources as `tomak.load` takes them, or maps names to sources, tokenizers or Embeddings.
    By default it is a set of well-known ones from the Hub.
    """
    checks.extra("starlette", "playground")
    from tomak.playground._app import build_app

    return build_app(load_all(tokenizers))


def serve(tokenizers: Sources | None = None, *, port: int | None = None, open_browser: bool = True) -> None:
    """Run the playground on 127.0.0.1 until interrupted. `port` is by default 8765, or a free one if that is taken."""
    uvicorn = checks.extra("uvicorn", "playground")
    with _listen(checks.optional(checks.whole(0, 65535))(port, "port")) as listener:
        config = uvicorn.Config(
            create_app(tokenizers), ws="none", log_level="warning", proxy_headers=False, timeout_graceful_shutdown=2
        )
        host, port = listener.getsockname()
        url = f"http://{host}:{port}/"
        print(f"The playground is at {url} (Ctrl+C stops it)", file=sys.stderr, flush=True)
        if open_browser:  # some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        # On a thread of its own, the server also runs where an event loop already does, as in Jupyter.
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        with contextlib.suppress(KeyboardInterrupt):
            while thread.is_alive():
                time.sleep(0.2)
        server.should_exit = True
        thread.join(3)


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        raise InvalidValueError(f"Port {port} cannot be used: {error.strerror}. Choose another port.") from error
