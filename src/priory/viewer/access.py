"""Who may use the page: whoever has its printed address, and then that browser, from the page."""

import hmac
import os
import secrets
from contextlib import suppress
from pathlib import Path

from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

_YEAR = 365 * 24 * 3600
_KEY_BYTES = 32
_LOCKED = "This page needs its secret. Open the address that priory printed when it started."


class Access:
    """The secrets of one server."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.secret = secrets.token_urlsafe(24)
        self.ticket: str | None = secrets.token_urlsafe(24)
        """A secret that works once, for a browser's command line, which other users can read."""
        self.cookie_name = f"priory-{port}"  # Browsers do not keep the cookies of ports apart.
        self.cookie = hmac.new(_user_key(), str(port).encode(), "sha256").hexdigest()

    def address(self, ending: str = "", *, once: bool = False) -> str:
        """The address that lets a browser in."""
        return f"http://127.0.0.1:{self.port}/{self.ticket if once else self.secret}/{ending}"


class Guard:
    """Passes on only the requests that `Access` allows, without the secret in their path."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer one request."""
        await self._responder(Request(scope))(scope, receive, send)

    def _responder(self, request: Request) -> ASGIApp:
        access, scope = self._access, request.scope
        first, _, rest = scope["path"][1:].partition("/")
        has_secret, has_ticket = _same(first, access.secret), _same(first, access.ticket)
        path = f"/{rest}" if has_secret or has_ticket else scope["path"]
        is_opening = path == "/" and request.method == "GET"
        if _is_foreign(request, is_opening):
            return _refusal(request, "Requests from other origins are refused.")
        is_framed = request.headers.get("sec-fetch-dest") == "iframe"
        if is_opening and (has_ticket or (has_secret and not is_framed)):
            access.ticket = None if has_ticket else access.ticket
            query = scope["query_string"].decode("latin-1")
            response = RedirectResponse(f"/?{query}" if query else "/", 303)
            response.set_cookie(access.cookie_name, access.cookie, _YEAR, httponly=True)
            return response
        # A notebook's frame gets no cookies, so there the secret stays in every address.
        if not has_secret and not _same(request.cookies.get(access.cookie_name, ""), access.cookie):
            return _refusal(request, _LOCKED)
        scope.update(path=path, may_be_framed=has_secret)
        return self._app


def _is_foreign(request: Request, is_opening: bool) -> bool:
    """Whether another origin sent it. A link from anywhere may open the page itself."""
    own = f"http://{request.headers.get('host')}"
    if request.headers.get("origin", own) != own:
        return True
    if is_opening and request.headers.get("sec-fetch-mode") == "navigate":
        return False
    return request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin")


def _refusal(request: Request, text: str) -> Response:
    if request.method == "POST":
        return JSONResponse({"problem": text}, 403)
    return PlainTextResponse(text, 403)


def _same(given: str, secret: str | None) -> bool:
    return secret is not None and hmac.compare_digest(
        given.encode(errors="replace"), secret.encode()
    )


def _user_key() -> bytes:
    """A key that only this user can read. Because it lasts, a cookie outlives a restart."""
    key = secrets.token_bytes(_KEY_BYTES)
    with suppress(OSError, RuntimeError):
        state = os.environ.get("XDG_STATE_HOME") or os.environ.get("LOCALAPPDATA")
        path = Path(state or Path.home() / ".local" / "state", "priory", "page-key")
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        path.touch(0o600)
        if len(kept := path.read_bytes()) == _KEY_BYTES:
            return kept
        path.write_bytes(key)
    return key
