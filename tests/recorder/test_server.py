"""What passes through the recorder, what is kept, and for how long."""

import gzip
import json
import os
import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
import trustme
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect
from websockets.sync.server import serve

from ragwhy.recorder import store
from tests.recorder.providers import KEY, Reply, chunk, completion, events, providing, usual


def stream(app):
    return app.http.stream("POST", os.environ["OPENAI_BASE_URL"] + "/chat/completions", json={"stream": True})


def test_the_nth_identical_request_gets_the_nth_reply(app):
    assert [app.ask(), app.ask()] == ["Reply 1", "Reply 2"]
    app.next_command()
    assert [app.ask(), app.ask(), app.ask()] == ["Reply 1", "Reply 2", "Reply 3"]
    assert len(app.calls()) == 3
    assert (app.tape.spent.paid_calls, app.tape.spent.replayed_calls) == (1, 2)


def test_identical_requests_at_once_each_get_their_own_reply(app, model):
    together = threading.Barrier(3, timeout=10)
    model.script += [lambda _: completion(str(together.wait()))] * 3
    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(lambda _: app.ask(), range(3))) == ["0", "1", "2"]
    app.next_run()
    assert sorted(app.ask() for _ in range(3)) == ["0", "1", "2"]


def test_each_draw_has_its_own_replies_and_only_the_first_is_kept(app):
    def ask(draw):
        app.next_run(draw)
        app.post("/embeddings", input="a")
        return app.ask()

    assert [ask(0), ask(1), ask(1), ask(0)] == ["Reply 2", "Reply 3", "Reply 3", "Reply 2"]
    app.next_command()
    assert [ask(0), ask(1)] == ["Reply 2", "Reply 4"]


def test_a_recorder_that_only_listens_asks_again(app):
    app.ask()
    app.next_command(replays=False)
    assert app.ask() == app.calls()[0].reply == "Reply 2"


@pytest.mark.parametrize(
    ("other", "is_same"),
    [
        ({"temperature": 1}, False),
        ({"schema": {"answer": {}, "reasons": {}}}, False),
        ({"path": "/chat/completions?api-version=2"}, False),
        ({"headers": {"Authorization": "Bearer another"}}, False),
        ({"headers": {"X-Route": "other"}}, False),
        ({"headers": {"X-Stainless-Retry-Count": "1", "traceparent": "00-1", "X-Request-Id": "7"}}, True),
    ],
)
def test_what_makes_a_request_the_same(app, other, is_same):
    body = {"schema": {"reasons": {}, "answer": {}}}
    app.ask(**body)
    app.next_run()
    assert (app.ask(**body | other) == "Reply 1") == is_same


@pytest.mark.parametrize(
    "body",
    [
        {"tools": [{"type": "file_search", "vector_store_ids": ["docs"]}]},
        {"tools": [{"fileSearch": {}}]},
        {"data_sources": [{"type": "azure_search"}]},
        {"conversation": "first"},
        {"prompt": {"id": "hosted"}},
    ],
)
def test_a_reply_that_depends_on_what_the_provider_holds_is_heard_but_never_replayed(app, model, body):
    app.post(**body)
    app.next_run()
    app.post(**body)
    assert (len(model.requests), len(app.calls())) == (2, 1)


def test_the_copys_path_is_no_part_of_a_request_but_a_reply_that_names_it_is_not_kept(app, model):
    model.script += [completion("Plain"), completion("See /first/a.md")]
    app.tape.copy_path = "/first"
    app.ask(input="/first/a.md"), app.ask(input="Where?")
    app.next_command()
    app.tape.copy_path = "/second"
    assert [app.ask(input="/second/a.md"), app.ask(input="Where?")] == ["Plain", "Reply 3"]


def test_a_stream_is_not_held_back_and_is_kept_whole_if_the_app_leaves_at_its_last_text(app, model):
    has_read, has_left = threading.Event(), threading.Event()

    def pieces():
        yield from events(chunk({"content": "One"}))
        assert has_read.wait(10)
        yield from events(chunk({"content": " two"}, "stop"))
        has_left.wait(10)
        yield from events("[DONE]")

    model.script += [pieces()]
    with stream(app) as response:
        lines = filter(None, response.iter_lines())
        assert "One" in next(lines)
        has_read.set()
        assert "two" in next(lines)
    app.ask()
    has_left.set()
    assert [call.reply for call in app.calls()] == ["One two", "Reply 2"]
    app.next_run()
    with stream(app) as response:
        assert response.read().endswith(b"[DONE]\n\n")
    assert len(model.requests) == 2


def test_a_reply_that_the_app_gave_up_on_does_not_take_its_retrys_place(app, model):
    has_retried = threading.Event()

    def pieces():
        yield from events(chunk({"content": "Slow"}))
        has_retried.wait(10)
        yield from events(chunk({}, "stop"), "[DONE]")

    model.script += [pieces()]
    with stream(app) as response:
        next(response.iter_lines())
    assert app.calls()[0].error
    with stream(app) as response:
        seen = response.read()
    has_retried.set()
    app.next_run()
    with stream(app) as response:
        assert response.read() == seen


@pytest.mark.parametrize(
    ("path", "reply", "error"),
    [
        ("/chat/completions", completion("No reason given", finish=None), None),
        ("/chat/completions", [*events(chunk({"content": "No reason given"}), "[DONE]")], None),
        ("/chat/completions", [*events(chunk({"content": "Half"}))], "the reply is not complete"),
        ("/chat/completions", completion("Half", finish="error"), "the reply is not complete"),
        ("/chat/completions", b"<html>Sign in</html>", "the reply is not complete"),
        ("/messages", {"usage": {"input_tokens": "many"}}, "the reply is not complete"),
        ("/responses", [*events({"type": "response.failed", "response": {"error": {"message": "No"}}})], "No"),
        ("/responses", {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}, None),
    ],
)
def test_only_a_complete_reply_is_kept(app, model, path, reply, error):
    model.script += [reply]
    assert app.post(path, options="odd").status_code == 200
    assert app.calls()[0].error == error
    app.next_run()
    app.post(path, options="odd")
    assert len(model.requests) == (2 if error else 1)


@pytest.mark.parametrize(
    "reply", [Reply({"error": {"message": "Busy"}}, 503), Reply(b"Busy", 503), Reply({"data": []})]
)
def test_embeddings_that_fail_are_passed_on_and_not_kept(app, model, reply):
    model.script += [reply]
    assert app.post("/embeddings", input=["a"]).status_code == reply.status
    assert app.calls()[0].error and app.tape.failed
    assert app.post("/embeddings", input=["a"]).json()["data"]
    assert not app.tape.failed


@pytest.mark.parametrize("option", [{"dimensions": 2}, {"model": "other"}, {"late_chunking": True}])
def test_embeddings_are_shared_only_where_they_are_the_same(app, model, option):
    app.post("/embeddings", input=["a"], late_chunking="late_chunking" in option)
    app.post("/embeddings", input=["a", "b"], **{"late_chunking": False} | option)
    assert model.requests[1].body["input"] == ["a", "b"]


def test_an_unknown_path_passes_untouched_and_unrecorded(app, model):
    packed = gzip.compress(b"As it was")
    model.script += [Reply(packed, 201, {"Content-Encoding": "gzip", "X-Own": "1"})] * 2
    for _ in range(2):
        app.next_run()
        response = app.http.post(os.environ["OPENAI_BASE_URL"] + "/files/a%2Fb?x=%20+", content=b"\xff\0")
        assert (response.status_code, response.content, response.headers["X-Own"]) == (201, b"As it was", "1")
        assert response.headers["Content-Encoding"] == "gzip"
    assert [(each.path, each.content) for each in model.requests] == [("/v1/files/a%2Fb?x=%20+", b"\xff\0")] * 2
    assert (app.calls(), app.recorder.spent()) == ([], None)


def test_a_websocket_passes_unrecorded(app):
    def echo(connection):
        connection.send(f"{connection.request.path} {connection.request.headers['Authorization']}")
        connection.send(connection.recv())
        connection.close(4001)

    with serve(echo, "127.0.0.1", 0, subprotocols=["realtime"]) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        app.url = f"http://127.0.0.1:{server.socket.getsockname()[1]}"
        app.next_command()
        address = os.environ["OPENAI_BASE_URL"].replace("http", "ws", 1) + "/responses?model=small"
        with connect(address, additional_headers={"Authorization": KEY}, subprotocols=["other", "realtime"]) as ours:
            assert (ours.subprotocol, ours.recv(10)) == ("realtime", f"/v1/responses?model=small {KEY}")
            ours.send(b"\xff")
            assert ours.recv(10) == b"\xff"
            with pytest.raises(ConnectionClosed, match="4001"):
                ours.recv(10)
    assert app.calls() == []


@pytest.mark.parametrize("path", ["/chat/completions", "/embeddings"])
def test_a_reply_that_is_packed_unasked_is_recorded(app, model, path):
    model.script += [
        lambda r: Reply(gzip.compress(json.dumps(usual(r, 1)).encode()), 200, {"Content-Encoding": "gzip"})
    ]
    first = app.post(path, input="a").json()
    app.next_run()
    assert (app.post(path, input="a").json(), len(model.requests)) == (first, 1)


@pytest.mark.parametrize("is_relative", [True, False])
@pytest.mark.parametrize("path", ["/chat/completions", "/embeddings"])
def test_a_redirect_within_the_host_keeps_the_key(app, model, path, is_relative):
    model.script += [Reply(b"", 307, {"Location": f"{'' if is_relative else model.url}/v2{path}"})]
    assert app.post(path, input="a").status_code == 200
    assert (model.requests[1].path, model.requests[1].headers["Authorization"]) == (f"/v2{path}", f"Bearer {KEY}")
    assert ([call.error for call in app.calls()], app.tape.failed) == ([None], set())


def test_a_redirect_to_another_host_is_left_to_the_app(app, model):
    with providing() as other:
        model.script += [Reply(b"", 307, {"Location": f"{other.url}/chat/completions"})]
        app.ask()
    assert "Authorization" not in other.requests[0].headers


@pytest.mark.parametrize("path", ["/chat/completions", "/embeddings"])
def test_an_unreachable_provider_is_named(app, path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        app.url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        app.next_command()
        assert app.post(path, input="a").status_code == 502
    assert app.calls()[0].error.startswith(f"HTTP 502: Cannot reach {app.url}")


@pytest.mark.parametrize(("name", "scheme"), [("HTTP_PROXY", "http://"), ("all_proxy", "")])
def test_the_environments_proxy_is_used(app, model, monkeypatch, name, scheme):
    with providing() as proxy:
        monkeypatch.setenv(name, proxy.url.replace("http://", scheme))
        app.ask()
        monkeypatch.setenv("NO_PROXY", model.url.removeprefix("http://"))
        app.ask()
    assert ([request.path for request in proxy.requests], len(model.requests)) == (
        [f"{model.url}/v1/chat/completions"],
        1,
    )


@pytest.mark.parametrize("name", ["REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"])
def test_a_gateways_own_certificate_is_trusted_only_if_the_app_trusts_it(app, monkeypatch, tmp_path, name):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ours.pem")
    with providing(tls) as gateway:
        app.url = gateway.url
        app.next_command()
        assert app.post().status_code == 502
        monkeypatch.setenv(name, str(tmp_path / "ours.pem"))
        assert app.ask() == "Reply 1"


def test_a_login_in_the_address_is_sent_and_not_stored(app, model):
    app.url = model.url.replace("//", "//me:open%20sesame@")
    app.next_command()
    app.ask()
    assert model.requests[0].headers["Authorization"] == "Basic bWU6b3BlbiBzZXNhbWU="
    assert b"sesame" not in app.stored()


def test_only_the_holder_of_the_token_is_served(app, model):
    app.ask()
    app.next_run()
    address = httpx2.URL(os.environ["OPENAI_BASE_URL"])
    token = address.path.split("/")[1]
    for start in ("", "/0", "/guess/0", f"/{token}/99"):
        assert app.http.post(address.copy_with(path=f"{start}/v1/chat/completions"), json={}).status_code == 404
    assert (len(model.requests), app.calls()) == (1, [])


PASSWORD = "correct-horse-battery"


@pytest.mark.parametrize(
    ("secret", "reply"),
    [
        (PASSWORD, completion(f"It is {PASSWORD}")),
        (PASSWORD, completion("Echoed") | {"instructions": f"Sign in with {PASSWORD}"}),
        (PASSWORD[:13], [*events(chunk({"content": PASSWORD[:13]}), chunk({"content": PASSWORD[13:]}, "stop"))]),
        (KEY, completion("Echoed") | {"caller": KEY}),
        (KEY, Reply(completion("In a header"), 200, {"Set-Cookie": KEY})),
    ],
)
def test_no_secret_is_stored_though_the_runs_are_still_paired(app, model, monkeypatch, secret, reply):
    monkeypatch.setenv("DATABASE_PASSWORD", PASSWORD)
    model.script += [reply]
    first = app.post().content
    app.next_run()
    assert app.post().content == first
    assert secret.encode() not in app.stored()


def test_ids_and_signatures_are_not_taken_for_secrets(app, model):
    opaque = "Zm9yIHRlc3RzIG9ubHk7IG5vdCBhIGtleSAwMTIzNDU2Nzg5" * 4
    fields = {"id": f"resp_{opaque[:48]}", "signature": opaque, "thoughtSignature": opaque, "prompt_cache_key": None}
    model.script += [completion("Kept") | fields | {"encrypted_content": opaque, "logprobs": [{"token": "Kept"}]}]
    app.ask()
    assert b"Kept" in app.stored()
    assert (app.store.parent / ".gitignore").read_text() == "*\n"


def test_the_oldest_replies_go_when_the_store_is_full(app, monkeypatch):
    monkeypatch.setattr(store, "_MOST_BYTES", 2.5 * len(app.post(seed=1).content))
    app.ask(seed=2), app.ask(seed=3)
    app.next_command()
    assert [app.ask(seed=seed) for seed in (3, 2, 1)] == ["Reply 3", "Reply 2", "Reply 4"]


def test_a_new_model_drops_only_the_replies_of_its_name(app, model):
    app.ask(), app.ask(model="large")
    app.next_command()
    model.script += [completion("New", model="small-2")]
    app.ask(seed=1)
    app.recorder.settle()
    assert app.tape.replaced == {"small-1": "small-2"}
    assert (app.ask(model="large"), app.ask()) == ("Reply 2", "Reply 4")


def test_two_deployments_are_not_one_model_that_changed(app, model):
    model.script += [completion("One", model="small-1"), completion("Two", model="large-1")]
    app.ask(path="/deployments/one/chat/completions"), app.ask(path="/deployments/two/chat/completions")
    assert ([call.model for call in app.calls()], app.tape.replaced) == (["one", "two"], {})


@pytest.mark.parametrize("intact", [0, 4096])
def test_a_damaged_store_costs_only_calls_and_is_made_anew(app, caplog, intact):
    app.ask()
    content = app.stored()
    app.store.write_bytes(content[:intact].ljust(len(content), b"x"))
    assert app.ask() == "Reply 2"
    assert "cannot be kept" in caplog.text
    app.next_command()
    app.ask()
    app.next_command()
    assert app.ask() == "Reply 3"


def test_the_cost_is_known_only_if_every_price_is(app, model):
    model.script += [completion("Priced", model="gpt-4o-mini")]
    app.ask(model="priced"), app.calls()
    assert app.recorder.spent().cost == pytest.approx((11 * 0.15 + 3 * 0.6) / 1e6)
    app.ask(), app.calls()
    assert app.recorder.spent().cost is None
