"""Decides who may talk to the server, and how much they may send."""

import base64
import hmac
import ipaddress
import re
from collections.abc import Callable, Sequence

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ragwhy.core.errors import SettingsError

MAX_UPLOAD = 100 * 1024**2

_NAME = r"[\w.-]+"
_HOST = re.compile(rf"(?:\[([0-9a-f:.]+)\]|({_NAME}))(?::\d{{1,5}})?")
_REPLY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; "
    "img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # Under no-referrer, our own forms would send "Origin: null".
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(
        self, app: ASGIApp, hosts: Sequence[str], key: str | None, refuse: Callable[[Request, Exception], Response]
    ) -> None:
        self.app, self.refuse = app, refuse
        self.key = (key or "").encode(errors="surrogateescape").strip()  # A key read from a file may end in a newline.
        self.public = [host.lower() for host in hosts if not _is_loopback(host.lower())]
        if self.public and not self.key:
            raise SettingsError(f"Other machines could reach '{self.public[0]}'. Set RAGWHY_API_KEY to serve there.")
        for host in filter(None, self.public):
            if not (_address(host) or re.fullmatch(_NAME, host)):
                raise SettingsError(f"'{host}' is not a host name. Give one name, without a scheme, port or wildcard.")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def counted() -> Message:  # A chunked body declares no length, so its bytes are counted.
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            _check_size(received)
            return message

        async def hardened(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_REPLY_HEADERS)
            await send(message)

        if scope["type"] != "http":
            return
        request = Request(scope)
        try:
            self._check_host(request.headers)
            _check_origin(request)
            self._check_key(request.headers)
            _check_size(int(request.headers.get("content-length", 0)))
        except HTTPException as error:
            await self.refuse(request, error)(scope, receive, hardened)
        else:
            await self.app(scope, counted, hardened)

    def _check_host(self, headers: Headers) -> None:
        """Prevents DNS rebinding, in which another website points its name at this machine. An IP address is safe."""
        host = _HOST.fullmatch(headers.get("host", "").lower())
        name = (host[1] or host[2]) if host else ""
        if not (name and (_is_loopback(name) or name in self.public or (self.public and _address(name)))):
            raise HTTPException(403, "The server does not answer to this host name. --allow-host NAME adds one.")

    def _check_key(self, headers: Headers) -> None:
        if self.key and not hmac.compare_digest(_offered_key(headers).strip(), self.key):
            raise HTTPException(
                401,
                "Give the API key as a bearer token or, in a browser, as the password for any user name.",
                {"WWW-Authenticate": 'Basic realm="ragwhy", charset="UTF-8"'},
            )


def _check_origin(request: Request) -> None:
    """Another website may link to a page, and nothing more."""
    headers = request.headers
    allowed = [f"{scheme}://{headers['host']}".lower() for scheme in ("http", "https")]
    followed_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not followed_link
    if foreign or headers.get("origin", allowed[0]).lower() not in allowed:
        raise HTTPException(403, "Requests from other websites are refused.")


def _check_size(size: int) -> None:
    if size > MAX_UPLOAD:
        raise HTTPException(413, f"Uploads are limited to {MAX_UPLOAD // 1024**2} MB. `ragwhy eval` takes more.")


def _offered_key(headers: Headers) -> bytes:
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return value.encode("latin-1")
    try:
        return base64.b64decode(value).partition(b":")[2] if scheme.lower() == "basic" else b""
    except ValueError:
        return b""


def _is_loopback(host: str) -> bool:
    return address.is_loopback if (address := _address(host)) else host == "localhost"


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
