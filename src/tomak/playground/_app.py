"""The ASGI application: the page's files, and a POST route for each question that a tokenizer answers."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from tomak._support import fast_json
from tomak.errors import InvalidValueError, TomakError
from tomak.playground import _answers
from tomak.playground._guard import LocalOnly
from tomak.playground._served import Served

MAX_BODY_BYTES = 8 << 20
# Stated here because Python asks the system, and Windows often calls a script text/plain.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_STATIC = Path(__file__).parent / "static"


def _json(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(fast_json.dumps(content), status, headers, "application/json")


def _refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code, error.headers)
    return _json({"error": str(error)}, 400)


async def _read_fields(request: Request) -> dict[str, Any]:
    too_large = HTTPException(413, f"A request may have at most {MAX_BODY_BYTES >> 20} MiB.")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise too_large
    try:
        fields = fast_json.loads(body)
    except ValueError as error:
        raise InvalidValueError(f"The request is not valid JSON: {error}") from None
    if not isinstance(fields, dict):
        raise InvalidValueError("The request must be a JSON object.")
    return fields


def _question(answer: Callable[..., object], served: Mapping[str, Served]) -> Route:
    """The route of one function of `_answers`, whose parameters are the request's fields."""
    signature = inspect.signature(answer)

    def respond(fields: dict[str, Any]) -> Response:
        try:
            signature.bind(**fields)
        except TypeError as error:
            raise InvalidValueError(f"{error!s:.200}. The fields are {', '.join(signature.parameters)}.") from None
        name = fields["tokenizer"]
        if not isinstance(name, str) or name not in served:
            raise HTTPException(404, f"tokenizer must be one of {', '.join(served)}, not {name!r:.80}")
        return _json(answer(**fields | {"tokenizer": served[name]}))

    async def endpoint(request: Request) -> Response:
        return await run_in_threadpool(respond, await _read_fields(request))

    return Route(f"/api/{answer.__name__}", endpoint, methods=["POST"])


def _constant(content: bytes, media_type: str) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(_: Request) -> Response:
        return Response(content, media_type=media_type)

    return endpoint


def build_app(served: Mapping[str, Served]) -> Starlette:
    def listing(_: Request) -> Response:
        return _json({"tokenizers": [{"name": name} | one.summary() for name, one in served.items()]})

    routes = [Route("/api/tokenizers", listing)]
    routes += [_question(answer, served) for answer in _answers.ALL]
    # A route for each file: no request's path ever reaches the file system.
    for file in _STATIC.iterdir():
        if file.suffix in _MEDIA_TYPES:
            path = "/" if file.name == "index.html" else f"/{file.name}"
            routes.append(Route(path, _constant(file.read_bytes(), _MEDIA_TYPES[file.suffix])))
    refusals = dict.fromkeys((HTTPException, TomakError, ClientDisconnect), _refusal)
    return Starlette(routes=routes, middleware=[Middleware(LocalOnly)], exception_handlers=refusals)
