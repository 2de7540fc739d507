"""The web application: the page's files, and answers about one model, on loopback only."""

import json
import os
import socket
import threading
import webbrowser
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from priory.runtime.errors import PrioryError
from priory.viewer.access import Access, Guard
from priory.viewer.site import Site

LARGEST_REQUEST = 20_000_000

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:"
_HEADERS = {
    "Content-Security-Policy": f"{_POLICY}; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    # The next model may be served from the same port.
    "Cache-Control": "no-store",
}


class Server:
    """One site on one port. Port 0 takes a free one."""

    def __init__(self, site: Site, port: int) -> None:
        self._listener = _listen(port)
        self.access = Access(self._listener.getsockname()[1])
        config = uvicorn.Config(
            application(site, self.access),
            log_config=None,  # The logging of a program that shows a model stays its own.
            access_log=False,
            lifespan="off",
            ws="none",
            timeout_keep_alive=600,
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)

    def open_browser(self, ending: str) -> None:
        """Show the page, without waiting for the browser."""
        address = self.access.address(ending, once=True)
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    def run(self) -> None:
        """Answer until interrupted or stopped."""
        with self._listener:
            self._server.run([self._listener])

    def stop(self) -> None:
        """Make `run` return."""
        self._server.should_exit = True


def application(site: Site, access: Access) -> Starlette:
    """The routes. The Host check keeps out other sites that point their own name at loopback."""
    files = {
        f"/{path.name}": (path.read_bytes(), _TYPES[path.suffix])
        for path in (Path(__file__).parent / "page").iterdir()
        if path.suffix in _TYPES
    }
    files["/"] = files["/index.html"]

    async def file(request: Request) -> Response:
        content, media_type = files[request.scope["path"]]
        framing = {"Content-Security-Policy": _POLICY} if request.scope["may_be_framed"] else {}
        return Response(content, media_type=media_type, headers=_HEADERS | framing)

    async def answer(request: Request) -> Response:
        # A page on another site cannot send this type without a permission that is never given.
        if request.headers.get("content-type", "").partition(";")[0] != "application/json":
            return _reply({"problem": "Send the question as application/json."}, 415)
        if int(request.headers.get("content-length", LARGEST_REQUEST + 1)) > LARGEST_REQUEST:
            return _reply({"problem": f"State a length of at most {LARGEST_REQUEST:,} bytes."}, 413)
        try:
            question = json.loads(await request.body())
        except (ValueError, RecursionError):
            question = None
        if not isinstance(question, dict):
            return _reply({"problem": "A question is one JSON object."}, 400)
        return _reply(await run_in_threadpool(site.answer, request.path_params["topic"], question))

    return Starlette(
        routes=[
            *(Route(path, file) for path in files),
            Route("/api/{topic}", answer, methods=["POST"]),
        ],
        middleware=[
            Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"]),
            Middleware(Guard, access=access),
        ],
    )


def _listen(port: int) -> socket.socket:
    # Only with the protocol named does asyncio send small replies without delay.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
    try:
        listener.bind(("127.0.0.1", port))
        listener.listen()
    except (OSError, OverflowError) as fault:
        listener.close()
        reason = getattr(fault, "strerror", "it must be from 0 to 65535")
        raise PrioryError(
            f"Port {port} cannot be used: {reason}. Leave the port out to take a free one."
        ) from None
    return listener


def _reply(document: object, status: int = 200) -> Response:
    content = json.dumps(document, separators=(",", ":"), allow_nan=False)
    return Response(content, status, _HEADERS, "application/json")
