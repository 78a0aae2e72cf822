"""Who may ask, for what, and how much at once. Refusals come before any body is read."""

import ipaddress
import secrets
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LARGEST_BODY = 32 * 2**20
MOST_REQUESTS, MOST_BYTES = 256, 512 * 2**20
"""In hand at once."""
_SAFETY_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'; base-uri 'none'",
    ),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


@dataclass(frozen=True)
class Access:
    loopback: bool = True
    token: str | None = None
    writable: bool = True


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._requests = self._bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, received = Headers(scope=scope), 0
        # A body in chunks names no size, and may be of the largest.
        size = int(headers.get("content-length") or LARGEST_BODY * ("transfer-encoding" in headers))

        async def receive_no_more() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > LARGEST_BODY:
                raise _too_large()
            return message

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_SAFETY_HEADERS]
            await send(message)

        if refusal := self._stranger(scope["path"], headers) or self._excess(scope["path"], size):
            response = JSONResponse(
                {"detail": refusal.detail}, refusal.status_code, refusal.headers
            )
            return await response(scope, receive, send_safely)
        self._requests, self._bytes = self._requests + 1, self._bytes + size
        try:
            return await self._app(scope, receive_no_more, send_safely)
        finally:
            self._requests, self._bytes = self._requests - 1, self._bytes - size

    def _stranger(self, path: str, headers: Headers) -> HTTPException | None:
        host, token = headers.get("host", "").lower(), self._access.token
        # A page elsewhere can point its own name at this machine, or post to it from a browser.
        if self._access.loopback and not is_loopback(_name_in(host)):
            return HTTPException(403, "This server answers only at localhost or 127.0.0.1.")
        if headers.get("origin", f"http://{host}").lower() not in (
            f"http://{host}",
            f"https://{host}",
        ):
            return HTTPException(403, "This server answers no page but its own.")
        is_public = path in ("/", "/health") or path.startswith("/page/")
        scheme, _, given = headers.get("authorization", "").partition(" ")
        is_known = scheme.lower() == "bearer" and secrets.compare_digest(
            given.encode("latin-1"), (token or "").encode()
        )
        if token and not is_public and not is_known:
            advice = "Send the server's token, as the header 'Authorization: Bearer TOKEN'."
            return HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})
        return None

    def _excess(self, path: str, size: int) -> HTTPException | None:
        if size > LARGEST_BODY:
            return _too_large()
        is_full = self._requests >= MOST_REQUESTS or self._bytes + size > MOST_BYTES
        if is_full and path != "/health":
            return HTTPException(503, "The server is busy. Try again soon.", {"Retry-After": "1"})
        return None


def _name_in(host: str) -> str:
    try:
        return "" if "@" in host else urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _too_large() -> HTTPException:
    return HTTPException(413, f"The request is over {LARGEST_BODY // 2**20} MB. Send less at once.")
