"""The histories that earlier versions wrote, as a user meets them: in the commands and on the pages."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.storage.test_samples import samples
from tests.support import cli

pytestmark = samples("history")


@pytest.fixture
def written(path):
    """Put the sample in place, and give its runs, newest first, as plain SQL reads them."""
    Path(".ragwhy").mkdir()
    with closing(sqlite3.connect(shutil.copy(path, ".ragwhy/history.db"))) as db:
        rows = db.execute("SELECT id, label, revision, id IN (SELECT baseline FROM golden_sets) FROM runs").fetchall()
    assert any(commit for _, _, commit, _ in rows) and any(tagged for *_, tagged in rows)
    return sorted(((number, label, commit, tagged == 1) for number, label, commit, tagged in rows), reverse=True)


def listed(reply):
    return [(run["id"], run["label"], run["commit"], run["is_baseline"]) for run in reply["runs"]]


def test_the_commands_list_compare_and_tag_its_runs(written, path):
    assert listed(json.loads(cli("runs", "--json").stdout)) == written
    against_tagged = cli("regress", "--head", "v2")
    if path.name == "history-1.db":  # In this sample only v1, the tagged run, has a judge's scores.
        assert against_tagged.exit_code == 2 and "faithfulness" in against_tagged.output
    else:
        assert against_tagged.exit_code == 1
    assert cli("baseline", "v2").exit_code == 0
    assert listed(json.loads(cli("runs", "--json").stdout)) == [(*run[:3], run[1] == "v2") for run in written]
    implied, named = (cli("regress", "--head", "v1", "--json", *more) for more in ([], ["--baseline", "v2"]))
    assert implied.exit_code == 0 and json.loads(implied.stdout) == json.loads(named.stdout)


def test_the_pages_show_its_runs(written, client):
    assert listed(client.get("/api/runs").json()) == written
    home = client.get("/").text
    for number, label, commit, _ in written:
        assert label in home and (commit or "")[:7] in home
        assert client.get(f"/api/runs/{number}").json()["rows"][0]["question"] in client.get(f"/runs/{number}").text
    for view in ("compare", "investigate"):
        assert client.get(f"/{view}?baseline=v2&head=v1").status_code == 200
