"""A pipeline behind HTTP: one JSON post for each question, answered at once or as a stream."""

import asyncio
import json
import time
from base64 import b64encode
from collections.abc import AsyncIterator, Mapping, Set
from contextlib import aclosing, asynccontextmanager
from typing import Any
from urllib.parse import unquote

import httpx2

from ragwhy.core.errors import SettingsError, TargetError
from ragwhy.core.progress import log
from ragwhy.core.retries import retry_after
from ragwhy.core.secrets import MASK, SECRET_NAME, is_opaque, is_secret_parameter, remember, remember_literal
from ragwhy.core.settings import Settings
from ragwhy.targets import events
from ragwhy.targets.contract import CONCURRENCY, Ask, CallFailed, Misconfigured, Outage, Transient
from ragwhy.targets.paths import ReplyPath
from ragwhy.targets.template import Template
from ragwhy.targets.variables import expand

_CONNECT_SECONDS = 10
_LARGEST_REPLY = 16 * 2**20  # In bytes, once decompressed. No model's context holds this much text.
_LONGEST_QUOTE = 2**16  # Errors show far fewer bytes, so a secret that is cut here and escapes masking is never shown.
_SHORTEST_KEY_IN_PATH = 16
_STREAM = "text/event-stream"
_STREAM_ENDS = (f"\ndata: {events.END}".encode(), f"\ndata:{events.END}".encode())


class Endpoint:
    def __init__(self, url: str, settings: Settings) -> None:
        self._url, self._settings = _parse(url), settings
        self._template = Template(settings.sut_body) if settings.sut_body else None
        self._answer = ReplyPath("--answer-path", settings.answer_path) if settings.answer_path else None
        self._reached = False
        self.name = _public_address(self._url)
        self.takes_contexts = self._template is not None and "contexts" in self._template.names
        self.defaults: dict[str, Any] = {}
        self.concurrency = settings.concurrency or CONCURRENCY

    @asynccontextmanager
    async def open(self, values: Mapping[str, Any], inputs: Set[str]) -> AsyncIterator[Ask]:
        if self._template:
            self._template.check(values, inputs)
        elif "question" in values:
            raise SettingsError("--set question would replace every question of the golden set.")
        if unsent := inputs - self._template.fields if self._template else inputs & {"question"}:
            log.warning(f"{self.name} has no placeholder for the rows' {', '.join(sorted(unsent))}: not passed.")
        self._remember_secrets()

        async def ask(question: str, contexts: list[str] | None, row_inputs: Mapping[str, Any]) -> tuple[Any, float]:
            fields = {name: value for name, value in {**values, **row_inputs}.items() if name not in unsent}
            body = (
                self._template.fill(question, contexts, fields) if self._template else {"question": question, **fields}
            )
            started = time.perf_counter()
            response, content = await self._post(client, body)
            seconds = time.perf_counter() - started
            return self._read(response, content), seconds

        async with httpx2.AsyncClient(
            headers=self._headers(),
            timeout=httpx2.Timeout(None, connect=min(_CONNECT_SECONDS, self._settings.timeout / 2)),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=self.concurrency),
            follow_redirects=False,
        ) as client:
            yield ask

    def _remember_secrets(self) -> None:
        """Have the credentials that are written into the address or the body masked in all output."""
        for part in _keys_in_path(self._url):
            remember(part)
        for written in self._url.query.decode().split("&"):
            name, _, value = written.partition("=")
            for spelling in (value, unquote(value), unquote(value.replace("+", " "))):
                if is_secret_parameter(name, spelling):
                    remember(spelling)
                else:
                    remember_literal(name, spelling)
        for name, value in self._template.literals() if self._template else ():
            remember_literal(name, value)

    def _headers(self) -> dict[str, str]:
        headers = {"content-type": "application/json", "accept": "application/json"}
        if self._url.userinfo:
            remember(self._url.password or self._url.username)
            pair = f"{self._url.username}:{self._url.password}"
            headers["authorization"] = f"Basic {b64encode(pair.encode()).decode()}"
        if self._settings.sut_token:
            token = expand(self._settings.sut_token).strip().removeprefix("Bearer ")
            headers["authorization"] = f"Bearer {token}"
        headers |= {name.strip().lower(): expand(v).strip() for name, v in self._settings.sut_header.items()}
        for name, value in headers.items():
            if not ((name + value).isascii() and (name + value).isprintable()) or " " in name or ":" in name:
                raise SettingsError("A header or token holds a character that HTTP forbids. Headers are NAME=VALUE.")
            if name == "cookie":
                for cookie in value.split(";"):
                    remember_literal("key", cookie.partition("=")[2])
            if SECRET_NAME.search(name):
                remember(value.rpartition(" ")[2] if name.endswith("authorization") else value)
            elif name not in ("content-type", "accept"):
                for part in {value, value.rpartition(" ")[2]}:  # The secret may follow a scheme such as Bearer.
                    remember_literal(name, part)
        return headers

    async def _post(self, client: httpx2.AsyncClient, body: Any) -> tuple[httpx2.Response, bytes]:
        url, sent = self._url.copy_with(userinfo=b""), json.dumps(body, default=str)
        try:
            # The client's timeouts restart with every byte, so a slow but steady reply would never trigger them.
            async with asyncio.timeout(self._settings.timeout), client.stream("POST", url, content=sent) as response:
                self._reached = True
                return response, await _content(response)
        except TimeoutError:
            raise Outage(f"timed out after {self._settings.timeout:g} s") from None
        except httpx2.RequestError as error:
            problem = f"{type(error).__name__}: {error}".removesuffix(": ")
            if not self._reached and isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
                raise TargetError(f"Cannot reach {self.name} ({problem}). Is it running?") from None
            raise Outage(problem) from None

    def _read(self, response: httpx2.Response, content: bytes) -> Any:
        status, text = response.status_code, content[:_LONGEST_QUOTE].decode(response.encoding or "utf-8", "replace")
        if response.is_success:
            if len(content) > _LARGEST_REPLY:
                raise Misconfigured(f"the reply is larger than {_LARGEST_REPLY // 2**20} MiB")
            if _is_stream(response):
                return events.fold(_events(response, content), self._answer)
            try:
                return json.loads(content)
            except (ValueError, RecursionError):
                raise Misconfigured(f"the reply is not JSON: {text!r}") from None
        problem = f"HTTP {status}: {text.strip() or response.reason_phrase}"
        if status in (401, 403):
            raise TargetError(f"{self.name} refused the request. Check --sut-token or --sut-header. {problem}")
        if status < 400:
            place = response.headers.get("location", "another address").partition("?")[0]
            raise Misconfigured(f"HTTP {status}: a redirect to {place}, which is not followed; give that as --sut-url")
        if status in (404, 405, 415, 422, 501):
            raise Misconfigured(problem)
        if status in (408, 429) or status >= 500:
            kind = Outage if status in (502, 503, 504) else Transient
            raise kind(problem, retry_after(response.headers))
        raise CallFailed(problem)


def _is_stream(response: httpx2.Response) -> bool:
    return response.headers.get("content-type", "").lower().startswith(_STREAM)


def _events(response: httpx2.Response, content: bytes) -> list[tuple[str, str]]:
    # The blank line completes a last event that the server left open.
    whole = httpx2.Response(200, headers={"content-type": _STREAM}, content=content + b"\n\n", request=response.request)
    return [(event.event, event.data) for event in httpx2.EventSource(whole, max_event_size=None)]


async def _content(response: httpx2.Response) -> bytes:
    """Read the body, and stop once it is over the limit. The client decompresses in small pieces."""
    content = bytearray()
    async with aclosing(response.aiter_bytes()) as pieces:
        async for piece in pieces:
            content += piece
            # A server may leave the connection open after the last event.
            ended = _is_stream(response) and content[-32:].rstrip().endswith(_STREAM_ENDS)
            if ended or len(content) > _LARGEST_REPLY:
                break
    return bytes(content)


def _parse(text: str) -> httpx2.URL:
    try:
        url = httpx2.URL(text.strip())
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        # The message omits the address, since credentials in a malformed one cannot be found and masked.
        raise SettingsError("--sut-url must be an address such as http://localhost:8000/ask.")
    return url


def _public_address(url: httpx2.URL) -> str:
    keys = _keys_in_path(url)
    parts = str(url.copy_with(userinfo=b"", query=None, fragment=None)).split("/")
    return "/".join(MASK if unquote(part) in keys else part for part in parts)


def _keys_in_path(url: httpx2.URL) -> list[str]:
    """The parts of the path that look like keys. A webhook's address is often its only credential."""
    return [part for part in url.path.split("/") if len(part) >= _SHORTEST_KEY_IN_PATH and is_opaque(part)]
