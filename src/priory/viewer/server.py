"""The web application: the page's files, and answers about one model, on loopback only."""

import json
import os
import socket
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from priory.runtime.errors import ImpossibleEvidence, PrioryError
from priory.viewer.answers import Answers

LARGEST_REQUEST = 1_000_000

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    # The next model may be served from the same port.
    "Cache-Control": "no-store",
}


def application(answers: Answers) -> Starlette:
    """The routes. The Host check keeps out other sites that point their own name at loopback."""
    files = {
        f"/{path.name}": (path.read_bytes(), _TYPES[path.suffix])
        for path in (Path(__file__).parent / "page").iterdir()
        if path.suffix in _TYPES
    }
    files["/"] = files["/index.html"]
    files["/api/model"] = (json.dumps(answers.description()).encode(), "application/json")

    async def file(request: Request) -> Response:
        content, media_type = files[request.scope["path"]]
        return Response(content, media_type=media_type, headers=_HEADERS)

    questions = (answers.address, answers.beliefs, answers.diagnosis, answers.node, answers.worked)
    return Starlette(
        routes=[
            *(Route(path, file) for path in files),
            *(_question(answer) for answer in questions),
        ],
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])],
    )


def listen(port: int) -> socket.socket:
    """A socket on loopback. Port 0 takes a free one."""
    # Only with the protocol named does asyncio send small replies without delay.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
    try:
        listener.bind(("127.0.0.1", port))
        listener.listen()
    except OSError as fault:
        listener.close()
        raise PrioryError(
            f"Port {port} cannot be used: {fault.strerror}. Leave --port out to take a free one."
        ) from None
    return listener


def serve(answers: Answers, listener: socket.socket) -> None:
    """Answer until interrupted."""
    config = uvicorn.Config(
        application(answers),
        log_level="warning",
        lifespan="off",
        ws="none",
        timeout_keep_alive=600,
        timeout_graceful_shutdown=1,
    )
    uvicorn.Server(config).run([listener])


def _question(answer: Callable[[Mapping[str, Any]], object]) -> Route:
    async def respond(request: Request) -> Response:
        # A page on another site cannot send this type without a permission that is never given.
        if request.headers.get("content-type", "").partition(";")[0] != "application/json":
            return _reply({"problem": "Send the question as application/json."}, 415)
        if int(request.headers.get("content-length", LARGEST_REQUEST + 1)) > LARGEST_REQUEST:
            return _reply({"problem": f"State a length of at most {LARGEST_REQUEST} bytes."}, 413)
        try:
            question = json.loads(await request.body())
        except (ValueError, RecursionError):
            question = None
        if not isinstance(question, dict):
            return _reply({"problem": "A question is one JSON object."}, 400)
        try:
            return _reply(await run_in_threadpool(answer, question))
        except PrioryError as refusal:
            culprits = refusal.findings if isinstance(refusal, ImpossibleEvidence) else {}
            return _reply({"problem": str(refusal), "contradiction": list(culprits)})

    return Route(f"/api/{answer.__name__}", respond, methods=["POST"])


def _reply(document: object, status: int = 200) -> Response:
    content = json.dumps(document, separators=(",", ":"), allow_nan=False)
    return Response(content, status, _HEADERS, "application/json")
