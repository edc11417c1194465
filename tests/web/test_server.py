import sys
from pathlib import Path

import pytest

import ragwhy
from ragwhy.core.errors import SettingsError
from ragwhy.core.settings import Settings
from ragwhy.storage.history import Entry
from ragwhy.web import create_app, guard
from ragwhy.web.trends import trends
from tests.support import BASELINE, HEAD, cli


def upload(client, path, name=None, **fields):
    return client.post("/api/runs", files={"file": (name or path.name, path.read_bytes())}, data=fields)


def test_the_api_uploads_tags_and_investigates_offline_whatever_the_config_says(serve):
    config = 'target = "absent:f"\nmodel = "absent:m"\nevaluator = "judge"\nreplay = true\nreport = ["out.md"]'
    Path("ragwhy.toml").write_text(config)
    client = serve()
    assert upload(client, BASELINE, label="release/1").status_code == 201
    assert upload(client, HEAD, "../../head.jsonl").json()["run"]["commit"] is None
    assert client.get("/api/compare?head=2").status_code == 422
    assert client.post("/api/runs/release/1/baseline").json()["run"]["is_baseline"]
    assert [run["id"] for run in client.get("/api/runs").json()["runs"]] == [2, 1]
    assert client.get("/api/runs/2").json()["rows"]
    assert client.get("/api/compare?head=2").json()["passed"] is False
    found = client.get("/api/investigate?baseline=1&head=2").json()
    assert found["causes"] and found["model"] is None
    assert {path.name for path in Path().iterdir()} == {".ragwhy", "ragwhy.toml"}


def test_a_request_names_only_stored_runs(client):
    upload(client, BASELINE)
    for name in (str(HEAD), "absent:f", str(client.base_url)):
        assert client.get("/api/compare", params={"baseline": 1, "head": name}).status_code == 404
        assert client.get("/compare", params={"baseline": name, "head": 1}).status_code == 404


def test_a_bad_upload_is_explained_under_its_own_name(client):
    reply = client.post("/api/runs", files={"file": ("mine.json", b"{oops")})
    assert reply.status_code == 422 and reply.json()["error"].startswith("mine.json")
    assert client.post("/api/runs", data={"file": str(HEAD)}).status_code == 400
    assert client.get("/api/runs").json()["runs"] == []


def test_uploads_are_limited_with_or_without_a_declared_length(client, monkeypatch):
    monkeypatch.setattr(guard, "MAX_UPLOAD", 1000)
    assert upload(client, BASELINE).status_code == 413
    chunks = iter([b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n', b"x" * 2000])
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    assert client.post("/api/runs", content=chunks, headers=headers).status_code == 413


def test_only_traces_within_the_folder_are_served(client):
    ragwhy.investigate(BASELINE, HEAD, trace="traces/one.json")
    Path("outside.json").write_bytes(Path("traces/one.json").read_bytes())
    Path("traces/link.json").symlink_to("../outside.json")
    Path("traces/other.json").write_text('{"private": 1}')
    assert [trace["name"] for trace in client.get("/api/traces").json()["traces"]] == ["one.json"]
    assert client.get("/api/traces/one.json").json()["result"]["causes"]
    for name in ("link.json", "other.json", "..%2Foutside.json", Path("outside.json").resolve()):
        assert client.get(f"/api/traces/{name}").status_code == client.get(f"/traces/{name}").status_code == 404


def test_other_websites_can_only_link_to_it(client):
    for headers in (
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        assert client.get("/", headers=headers).status_code == 403
        assert client.post("/api/runs/1/baseline", headers=headers).status_code == 403
    assert client.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}).is_success


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "ci.example"])
def test_any_host_but_loopback_needs_a_key(host):
    with pytest.raises(SettingsError, match="RAGWHY_API_KEY"):
        create_app(Settings(), [host])


def test_the_key_is_a_bearer_token_or_a_password(serve):
    client = serve(["ci.example"], api_key="open:sesame")
    for wrong in ("x", "Bearer open", "Basic !", "Basic b3Blbg=="):
        assert client.get("/api/runs", headers={"Authorization": wrong}).status_code == 401
    assert client.get("/").headers["WWW-Authenticate"].startswith("Basic")
    assert client.get("/", auth=("anyone", "open:sesame")).is_success
    for host, status in (("ci.example:8000", 200), ("other.example", 403)):
        assert client.get("/", headers={"Authorization": "Bearer open:sesame", "Host": host}).status_code == status


def test_a_busy_port_is_explained(client):
    result = cli("serve", "--port", client.base_url.port)
    assert result.exit_code == 2 and "Cannot listen" in result.stderr


def test_without_the_extra_it_says_how_to_install_it(monkeypatch):
    monkeypatch.delattr(ragwhy, "web")
    monkeypatch.delitem(sys.modules, "ragwhy.web")
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert 'pip install ".[serve]"' in cli("serve").stderr


def test_a_trend_breaks_where_a_run_lacks_the_metric():
    (trend,) = trends(
        [Entry(-i, "", None, None, 1, m, "", False) for i, m in enumerate([{"mrr": 1}, {}, {"mrr": 0.5}])]
    )
    assert [point.mean for point in trend.points] == [0.5, 1] and "L" not in trend.line
