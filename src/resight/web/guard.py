"""Who may ask, and how much they may send. It stands before every page, picture and call."""

import ipaddress
import secrets
import socket
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from resight.workflows.app.uploads import MOST_BYTES

MOST_JSON_BYTES = 2_000_000
_PHOTO_PATHS = ("/photos", "/api/embed", "/api/identify")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"  # where the server listens
    token: str | None = None

    def __post_init__(self) -> None:
        if not (self.token or is_loopback(self.host)):
            raise ValueError("Any address but loopback needs a token.")

    def knows(self, name: str) -> bool:
        """Another site can point its own name at this machine, so only this machine's names will do."""
        if is_loopback(name) or is_loopback(self.host):
            return is_loopback(name)
        own = socket.gethostname().lower()
        return _address(name) is not None or name in (self.host.lower(), own, f"{own}.local")

    def accepts(self, token: str) -> bool:
        return secrets.compare_digest(token.encode(errors="replace"), (self.token or "").encode())


def is_loopback(host: str) -> bool:
    return address.is_loopback if (address := _address(host)) else host.lower() == "localhost"


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        answer = None
        if scope["type"] == "http":
            request = Request(scope)
            answer = self._foreign(request) or self._without_token(request) or _too_large(request)
        await (answer or self._app)(scope, receive, send_with_headers)

    def _foreign(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        name = (host if host.endswith("]") else host.rsplit(":", 1)[0]).strip("[]")
        if not self._access.knows(name):
            return _refusal(
                403, "That is not this server's name. Use the address that `resight serve` printed."
            )
        is_own = request.headers.get("origin", f"http://{host}").lower() in (
            f"http://{host}",
            f"https://{host}",
        )
        from_own_page = request.headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        is_link = request.method == "GET" and request.scope["path"] in ("/", "/docs")
        if not (is_own and (from_own_page or is_link)):
            return _refusal(403, "Other sites' pages may not use this catalogue.")
        return None

    def _without_token(self, request: Request) -> Response | None:
        if self._access.token is None:
            return None
        cookie = f"resight-{request.scope['server'][1]}"  # cookies ignore ports
        if request.scope["path"] == "/" and self._access.accepts(request.query_params.get("token", "")):
            welcome = RedirectResponse("/", 303)  # which takes the token out of the address bar
            welcome.set_cookie(cookie, self._access.token, httponly=True, samesite="lax")
            return welcome
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self._access.accepts(bearer) or self._access.accepts(request.cookies.get(cookie, "")):
            return None
        return _refusal(
            401,
            "This catalogue needs its token. Open the whole address that `resight serve` printed, "
            "or send the header `Authorization: Bearer TOKEN`.",
        )


def _too_large(request: Request) -> Response | None:
    """By the stated length, before any of the body is read. The server holds a client to that length."""
    if "transfer-encoding" in request.headers:
        return _refusal(411, "Send the body with a Content-Length.")
    limit = MOST_BYTES if request.scope["path"].endswith(_PHOTO_PATHS) else MOST_JSON_BYTES
    if int(request.headers.get("content-length", 0)) > limit:
        return _refusal(413, f"It is past the limit of {limit // 10**6} MB.")
    return None


def _refusal(status: int, message: str) -> Response:
    return JSONResponse({"detail": message}, status)
