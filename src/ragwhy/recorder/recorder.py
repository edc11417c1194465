"""A proxy on the loopback address, through which the app reaches its models during one ragwhy command."""

import asyncio
import secrets
from collections.abc import Collection, Coroutine, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from typing import Any

import aiohttp
from aiohttp import web
from msgspec import structs
from yarl import URL

from ragwhy.core.run import Row, Spending
from ragwhy.recorder import owners
from ragwhy.recorder.exchange import Exchange
from ragwhy.recorder.routes import ANTHROPIC, Routes
from ragwhy.recorder.tape import Tape, cost_of

_LARGEST_REQUEST = 2**31  # The provider has a limit of its own, and its refusal is the one that the app should see.
_SETTLING_SECONDS = 5  # An app may exit on a stream's last event, just before the provider closes the stream.


class Recorder:
    """Records model replies, and saves them at `path`. If `replays` is false, every call still goes to the provider."""

    def __init__(self, path: Path | None, replays: bool) -> None:
        self.tape = Tape(path, replays)
        self._token = secrets.token_urlsafe(16)  # It is part of the address, so other programs cannot use the proxy.
        self._providers: list[str] = []
        self._handlers: set[asyncio.Task[Any]] = set()
        self._loop = asyncio.new_event_loop()
        Thread(target=self._loop.run_forever, name="ragwhy-recorder", daemon=True).start()
        self._wait(self._start())

    def variables(self, environment: Mapping[str, str], in_dotenv: Collection[str], code: str) -> dict[str, str]:
        """The environment variables that send the app's calls here."""
        self.routes = Routes(environment, in_dotenv, code, self._reroute)
        return self.routes.variables()

    def as_before(self, text: str) -> str:
        """Replace the proxy's addresses in a text with the providers' own."""
        for provider in reversed(self._providers):  # Go in reverse, since ".../1" is a prefix of ".../10".
            text = text.replace(self._reroute(provider), provider)
        return text

    @contextmanager
    def listening(self, draw: int) -> Iterator[None]:
        """Record one setup or one run of the app."""
        self.tape.begin(draw)
        yield
        self.settle()

    def settle(self) -> None:
        """Wait for calls in progress. Call this before reading `tape`, since a reply is recorded after it is sent."""
        self._wait(self._finish_handlers())

    def attach(self, rows: Sequence[Row]) -> None:
        """Give the latest run's calls to their rows."""
        owners.attach(self.tape.calls, rows)
        for row in rows if self.tape.replayed else ():
            row.latency = None  # A replayed reply takes no time, so the latency would mislead.

    def spent(self) -> Spending | None:
        spent = self.tape.spent
        return None if spent == Spending() else structs.replace(spent, cost=cost_of(self.tape.paid))

    def close(self) -> None:
        self._wait(self._server.cleanup())
        self._wait(self._client.close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self.tape.close()

    def _reroute(self, provider: str) -> str:
        """The address at which the app reaches this provider. It keeps the path, which some clients look at."""
        if provider.startswith(f"{self._address}/"):
            return provider
        if provider not in self._providers:
            self._providers.append(provider)
        return f"{self._address}/{self._token}/{self._providers.index(provider)}{_path(provider)}"

    def _wait(self, work: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _finish_handlers(self) -> None:
        if self._handlers:
            _, unfinished = await asyncio.wait(self._handlers, timeout=_SETTLING_SECONDS)
            for task in unfinished:
                task.cancel()
            await asyncio.gather(*unfinished, return_exceptions=True)

    async def _start(self) -> None:
        self._client = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(),  # The app has timeouts of its own.
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("User-Agent", "Accept", "Accept-Encoding", "Content-Type"),
        )
        application = web.Application(client_max_size=_LARGEST_REQUEST)
        application.router.add_route("*", rf"/{self._token}/{{provider:\d+}}{{path:(/.*)?}}", self._handle)
        self._server = web.AppRunner(
            application, access_log=None, shutdown_timeout=0.1, auto_decompress=False, handler_cancellation=True
        )
        await self._server.setup()
        await web.TCPSite(self._server, "127.0.0.1", 0).start()
        self._address = f"http://127.0.0.1:{self._server.addresses[0][1]}"

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        number, task = request.match_info["provider"], asyncio.current_task()
        if int(number) >= len(self._providers) or not task:
            raise web.HTTPNotFound
        self._handlers.add(task)
        task.add_done_callback(self._handlers.discard)
        provider, prefix = self._providers[int(number)], f"/{self._token}/{number}"
        rest = request.raw_path.removeprefix(prefix)
        if not rest.startswith(("/", "?")):  # Anything else would become part of the host's name.
            rest = f"/{rest}"
        # Vercel's client assumes that the base URL already ends in /v1.
        if provider == ANTHROPIC and not rest.startswith("/v1"):
            rest = f"/v1{rest}"
        url = URL(provider.removesuffix(_path(provider)) + rest, encoded=True)
        return await Exchange(self.tape, self._client, request, url, self._address + prefix).answer()


def _path(address: str) -> str:
    return "".join(address.partition("://")[2].partition("/")[1:])
