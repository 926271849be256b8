"""Keeps other sites out. Any page in the user's browser can send requests to a loopback port."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, so that a forwarded one works.
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # after an upgrade, the page must not run last version's scripts
}


def _objection(headers: Headers) -> str | None:
    host = headers.get("host", "")
    if not _LOOPBACK.fullmatch(host):  # a foreign name can be made to resolve to this machine
        return "The playground answers only as localhost, 127.0.0.1 or [::1]."
    if headers.get("origin") not in (None, f"http://{host}"):
        return "The playground does not answer pages from other origins."
    return None


class LocalOnly:
    """Refuses a foreign Host or Origin, and tells browsers to run nothing but the page's own files."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        objection = scope["type"] == "http" and _objection(Headers(scope=scope))
        app = JSONResponse({"error": objection}, 403) if objection else self.app
        await app(scope, receive, send_with_headers)
