"""A pipeline behind HTTP: one JSON post for each question."""

import asyncio
import json
import time
from base64 import b64encode
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import httpx2

from ragwhy.errors import SettingsError, TargetError
from ragwhy.secrets import SECRET_NAME
from ragwhy.settings import Settings
from ragwhy.targets.contract import CONCURRENCY, Ask, Failed, Misfit, Outage, Transient
from ragwhy.targets.template import Template
from ragwhy.targets.vault import Vault

_CONNECT_SECONDS = 10


class Endpoint:
    def __init__(self, url: str, settings: Settings) -> None:
        self._url, self._settings = _parse(url), settings
        self._template = Template(settings.sut_body) if settings.sut_body else None
        self._reached = False
        self.name = _shown(self._url)
        self.takes_contexts = self._template is not None and "contexts" in self._template.names
        self.defaults: dict[str, Any] = {}
        self.concurrency = settings.concurrency or CONCURRENCY

    @asynccontextmanager
    async def open(self, values: Mapping[str, Any], vault: Vault) -> AsyncIterator[Ask]:
        if self._template:
            self._template.check(values)
        elif "question" in values:
            raise SettingsError("--set question would replace every question of the golden set.")
        for name, value in self._url.params.multi_items():
            if SECRET_NAME.search(name) or name in ("code", "sig", "signature"):
                vault.keep(value)
        self._reached = False

        async def ask(question: str, contexts: list[str] | None) -> tuple[Any, float]:
            body = (
                self._template.fill(question, contexts, values) if self._template else {"question": question, **values}
            )
            started = time.perf_counter()
            response = await self._post(client, body)
            seconds = time.perf_counter() - started
            return self._read(response), seconds

        async with httpx2.AsyncClient(
            headers=self._headers(vault),
            timeout=httpx2.Timeout(None, connect=min(_CONNECT_SECONDS, self._settings.timeout / 2)),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=self.concurrency),
            follow_redirects=False,
        ) as client:
            yield ask

    def _headers(self, vault: Vault) -> dict[str, str]:
        headers = {"content-type": "application/json", "accept": "application/json"}
        if self._url.userinfo:
            vault.keep(self._url.password or self._url.username)
            pair = f"{self._url.username}:{self._url.password}"
            headers["authorization"] = f"Basic {b64encode(pair.encode()).decode()}"
        if self._settings.sut_token:
            token = vault.expand(self._settings.sut_token).strip().removeprefix("Bearer ")
            headers["authorization"] = f"Bearer {token}"
        headers |= {name.strip().lower(): vault.expand(v).strip() for name, v in self._settings.sut_header.items()}
        for name, value in headers.items():
            if not ((name + value).isascii() and (name + value).isprintable()) or " " in name or ":" in name:
                raise SettingsError("A header or token holds a character that HTTP forbids. Headers are NAME=VALUE.")
            if SECRET_NAME.search(name) or name == "cookie":
                vault.keep(value.rpartition(" ")[2] if name.endswith("authorization") else value)
        return headers

    async def _post(self, client: httpx2.AsyncClient, body: Any) -> httpx2.Response:
        try:
            # The client's own timeouts start again with every byte, so a trickle would never meet them.
            async with asyncio.timeout(self._settings.timeout):
                response = await client.post(self._url.copy_with(userinfo=b""), content=json.dumps(body, default=str))
        except TimeoutError:
            raise Outage(f"timed out after {self._settings.timeout:g} s") from None
        except httpx2.RequestError as error:
            problem = f"{type(error).__name__}: {error}".removesuffix(": ")
            if not self._reached and isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
                raise TargetError(f"Cannot reach {self.name} ({problem}). Is it running?") from None
            raise Outage(problem) from None
        self._reached = True
        return response

    def _read(self, response: httpx2.Response) -> Any:
        status = response.status_code
        if response.is_success:
            try:
                return json.loads(response.content)
            except (ValueError, RecursionError):
                raise Misfit(f"the reply is not JSON: {response.text!r}") from None
        problem = f"HTTP {status}: {response.text.strip() or response.reason_phrase}"
        if status in (401, 403):
            raise TargetError(f"{self.name} refused the request. Check --sut-token or --sut-header. {problem}")
        if status < 400:
            place = response.headers.get("location", "another address").partition("?")[0]
            raise Misfit(f"HTTP {status}: a redirect to {place}, which is not followed; give that as --sut-url")
        if status in (404, 405, 415, 422, 501):
            raise Misfit(problem)
        if status in (408, 429) or status >= 500:
            wait = response.headers.get("retry-after", "")
            kind = Outage if status in (502, 503, 504) else Transient
            raise kind(problem, float(wait) if wait.replace(".", "", 1).isdecimal() else 0)
        raise Failed(problem)


def _parse(text: str) -> httpx2.URL:
    try:
        url = httpx2.URL(text.strip())
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        # It is not quoted, since the credentials in a malformed address cannot be found.
        raise SettingsError("--sut-url must be an address such as http://localhost:8000/ask.")
    return url


def _shown(url: httpx2.URL) -> str:
    return str(url.copy_with(userinfo=b"", query=None, fragment=None))
