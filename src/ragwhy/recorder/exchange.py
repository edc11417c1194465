"""Answers one request of the app: from a recording if there is one, and otherwise from the provider."""

import asyncio
import json
import os
import ssl
from base64 import b64encode
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from ragwhy.core.run import Call
from ragwhy.core.secrets import is_secret, public, redact
from ragwhy.recorder import apis, embeddings
from ragwhy.recorder.store import Recording
from ragwhy.recorder.tape import Tape

_HOP_BY_HOP = {"host", "connection", "keep-alive", "transfer-encoding", "te", "trailer", "upgrade", "expect"}
_CA_BUNDLE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


class Exchange:
    """If the app hangs up, the exchange is cancelled, and so is the request to the provider."""

    def __init__(
        self, tape: Tape, client: aiohttp.ClientSession, request: web.Request, url: URL, proxy_url: str
    ) -> None:
        self._tape, self._client, self._request = tape, client, request
        self._url, self._proxy_url = url.with_user(None), proxy_url
        self._headers = _end_to_end(request.headers, "content-length")
        if url.user or url.password:
            login = f"{url.user or ''}:{url.password or ''}"
            self._headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"
        self._api = apis.api_for(url.path) if request.method == "POST" else None
        self._pending: set[str] = set()

    async def answer(self) -> web.StreamResponse:
        if self._request.headers.get("Upgrade", "").lower() == "websocket":
            return await self._relay_socket()
        content, body = await self._request.read(), None
        with suppress(ValueError):
            body = json.loads(content) if self._api else None
        if not (self._api and isinstance(body, dict)) or body.get("background"):
            self._api = None
            return (await self._forward(content))[0]
        self._headers["Accept-Encoding"] = "identity"  # A compressor may hold back a stream.
        # The call is listed now to keep the order, since the next one may start before this stream has closed.
        self._tape.calls.append(call := apis.read_request(self._api, self._url.path, body))
        self._alias = f"{self._url.with_query(None)} {call.model}"
        try:
            texts = embeddings.texts_of(self._api, body)
            response = await (self._embed(self._api, call, body, texts) if texts else self._ask(self._api, call, body))
        except asyncio.CancelledError:
            call.error = "the app stopped waiting"
            raise
        if "Location" in response.headers:  # The app will make the call again at that address.
            self._tape.calls[:] = [other for other in self._tape.calls if other is not call]
            self._tape.failed -= self._pending
        return response

    async def _ask(self, api: apis.Api, call: Call, body: dict[str, Any]) -> web.StreamResponse:
        tape, request, can_replay = self._tape, self._key(body), apis.can_replay(body)
        draw, turn = (0, 0) if api.kind == "embedding" else (tape.draw, tape.take_turn(request))
        if can_replay and (recording := tape.get(f"{request} {turn}", draw)):
            tape.count(call, paid=0, replayed=1)
            asyncio.get_running_loop().call_soon(apis.read_reply, api, call, recording.body)  # The app need not wait.
            return web.Response(body=recording.body, headers={"Content-Type": recording.format})
        self._mark_pending(request)
        try:
            response, reply = await self._forward(await self._request.read())
        except asyncio.CancelledError:
            tape.release_turn(request, turn)
            raise
        if apis.read_reply(api, call, reply, response.status).error:
            tape.release_turn(request, turn)
            return response
        tape.failed -= self._pending
        tape.count(call, paid=1, replayed=0)
        if can_replay:
            recording = Recording(response.headers.get("Content-Type", ""), reply)
            tape.put(self._alias, call, {f"{request} {turn}": recording}, draw, self._holds_secret(call, reply))
        return response

    async def _embed(self, api: apis.Api, call: Call, body: dict[str, Any], texts: list[Any]) -> web.StreamResponse:
        """Embeddings are recorded text by text, and only the texts that have no recording are sent."""
        assert api.batch
        tape, field, paid = self._tape, api.batch[0], Call("embedding", call.model)
        request = self._key(body | {field: None})
        keys = [tape.key(request, {}, text) for text in texts]
        entries_by_key = {key: recording.body for key in keys if (recording := tape.get(key, 0))}
        if missing := {key: text for key, text in zip(keys, texts, strict=True) if key not in entries_by_key}:
            self._mark_pending(*missing)
            reduced = body if len(missing) == len(texts) else body | {field: list(missing.values())}
            response, reply = await self._forward(json.dumps(reduced).encode(), hold=True)
            try:
                entries, rest = embeddings.split(api, list(missing.values()), reply)
            except ValueError:
                call.error = apis.read_reply(api, call, reply, response.status).error or "the reply lacks embeddings"
                return response
            apis.read_reply(api, paid, rest)
            fresh = dict(zip(missing, entries, strict=True))
            recordings = {key: Recording("", entry) for key, entry in fresh.items()}
            tape.put(self._alias, paid, recordings, 0, self._holds_secret(paid, rest))
            tape.failed -= self._pending
            entries_by_key |= fresh
        tape.count(paid, paid=len(missing), replayed=len(texts) - len(missing))
        joined, rest = embeddings.join(api, [entries_by_key[key] for key in keys])
        apis.read_reply(api, call, rest)
        return web.Response(body=joined, content_type="application/json")

    async def _forward(self, content: bytes, hold: bool = False) -> tuple[web.StreamResponse, bytes]:
        """Call the provider, and stream its reply to the app unless `hold` is set. Also return the body."""
        response = None
        try:
            async with self._client.request(
                self._request.method,
                self._url,
                headers=self._headers,
                data=content or None,
                allow_redirects=False,
                auto_decompress=bool(self._api),
                **_connection_options(self._url),
            ) as upstream:
                headers = self._reply_headers(upstream)
                if hold:
                    reply = await upstream.read()
                    return web.Response(status=upstream.status, headers=headers, body=reply), reply
                response = web.StreamResponse(status=upstream.status, headers=headers)
                return response, await self._stream(upstream, response)
        except (aiohttp.ClientError, OSError) as error:
            if response is None:
                return self._unreachable(error)
            if self._request.transport:  # The app must see a broken stream as broken.
                self._request.transport.close()
            return response, b""

    async def _stream(self, upstream: aiohttp.ClientResponse, response: web.StreamResponse) -> bytes:
        reply = bytearray()
        try:
            await response.prepare(self._request)
            async for piece in upstream.content.iter_any():
                reply += piece if self._api else b""
                with suppress(ConnectionError):  # The app has hung up, and the cancellation is on its way.
                    await response.write(piece)
            with suppress(ConnectionError):
                await response.write_eof()
        except asyncio.CancelledError:
            # A client may hang up once it has the last event that it cares for. The recording needs the rest too.
            if not self._api or apis.read_reply(self._api, Call(self._api.kind), bytes(reply)).error:
                raise
            reply += await upstream.content.read()
        return bytes(reply)

    async def _relay_socket(self) -> web.StreamResponse:
        headers = _end_to_end(self._headers, "sec-websocket-extensions")  # Each connection negotiates its own.
        protocols = headers.pop("Sec-WebSocket-Protocol", "").replace(",", " ").split()
        try:
            to_provider = await self._client.ws_connect(
                self._url, headers=headers, protocols=protocols, max_msg_size=0, **_connection_options(self._url)
            )
        except aiohttp.ClientError as error:
            return self._unreachable(error, getattr(error, "status", 502))[0]
        async with to_provider:
            agreed = [to_provider.protocol] if to_provider.protocol else []
            to_app = web.WebSocketResponse(protocols=agreed, max_msg_size=0)
            await to_app.prepare(self._request)
            await asyncio.gather(_relay(to_app, to_provider), _relay(to_provider, to_app), return_exceptions=True)
        return to_app

    def _reply_headers(self, upstream: aiohttp.ClientResponse) -> CIMultiDict[str]:
        is_unpacked = self._api and "Content-Encoding" in upstream.headers
        headers = _end_to_end(upstream.headers, *(("content-encoding", "content-length") if is_unpacked else ()))
        # Keep same-host redirects on the proxy, since clients drop their key if the host changes.
        if "Location" in headers:
            target = self._url.join(URL(headers["Location"], encoded=True))
            is_same_host = target.absolute and target.origin() == self._url.origin()
            headers["Location"] = self._proxy_url + target.raw_path_qs if is_same_host else str(target)
        return headers

    def _unreachable(self, error: Exception, status: int = 502) -> tuple[web.Response, bytes]:
        message = redact(f"Cannot reach {self._url.origin()}: {type(error).__name__}: {error}")
        reply = json.dumps({"error": {"message": message}}).encode()
        return web.Response(status=status, body=reply, content_type="application/json"), reply

    def _key(self, body: dict[str, Any]) -> str:
        return self._tape.key(str(self._url), self._headers, body)

    def _mark_pending(self, *requests: str) -> None:
        """These requests count as failed until their reply has come."""
        self._pending = set(requests)
        self._tape.failed |= self._pending

    def _holds_secret(self, call: Call, reply: bytes) -> bool:
        """Look in the raw reply, which may echo the request, and in the joined text of its stream."""
        texts = [call.reply, *call.tool_calls, reply.decode(errors="replace")]
        sent = (*self._headers.items(), *self._url.query.items())
        keys = [value.rpartition(" ")[2] for name, value in sent if is_secret(name, value)]
        return public(texts) != texts or any(key in text for key in keys if len(key) >= 8 for text in texts)


async def _relay(source: Any, target: Any) -> None:
    async for message in source:
        await (target.send_str if message.type is aiohttp.WSMsgType.TEXT else target.send_bytes)(message.data)
    await target.close(code=source.close_code or aiohttp.WSCloseCode.OK)


def _connection_options(url: URL) -> dict[str, Any]:
    """The proxy and certificates for a URL. aiohttp's `trust_env` would also add a login from .netrc."""
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(f"{url.host}:{url.port}"):
        proxy = None
    elif "://" not in proxy:
        proxy = f"http://{proxy}"
    return {"proxy": proxy, "ssl": url.scheme != "https" or _ssl_context(*map(os.environ.get, _CA_BUNDLE_VARIABLES))}


@cache
def _ssl_context(*bundles: str | None) -> ssl.SSLContext:
    """Trust the certificates that the providers' Python clients trust, and these bundles too."""
    import httpx2

    context = httpx2.create_ssl_context()
    for bundle in filter(None, bundles):
        with suppress(OSError):
            context.load_verify_locations(bundle)
    return context


def _end_to_end(headers: Any, *without: str) -> CIMultiDict[str]:
    """The headers that a proxy must pass on, except those named in `without`."""
    dropped = _HOP_BY_HOP.union(without)
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in dropped)
