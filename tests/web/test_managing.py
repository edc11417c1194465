import json

from ragwhy import Row, Run
from tests.browser import page  # noqa: F401
from tests.support import cli
from tests.web.steps import press, send

# ruff: noqa: F811


def test_an_upload_is_mapped_explained_stored_once_renamed_and_removed(page, client, store):
    page.goto(str(client.base_url))
    for outcome in ("Stored as Run 1", "Already stored as Run 1"):
        asked = send(page, "odd.csv", "foo,bar,baz\nWho wrote it?,Ann wrote it.,Seen on Monday\n")
        assert "Not stored" in asked and "no question column" in asked
        page.get_by_label("--map").fill("question=foo --map answer=bar")
        told = press(page, "Read the file again")
        assert outcome in told and "answer from 'bar'" in told and "not read: baz" in told
    assert "only means: mrr" in send(page, "means.json", '{"mrr": 0.5}')
    page.goto(f"{client.base_url}/runs/1")
    page.get_by_label("Label").fill("wrong")
    assert "Run 1 · wrong" in press(page, "Rename")
    assert store.find("wrong").label == "wrong"
    page.get_by_text("Remove this run").click()
    assert "Removed Run 1" in press(page, "Remove for good")
    assert [(entry.id, entry.questions) for entry in store.entries()] == [(2, 0)]


def test_an_old_baseline_stays_on_the_trend_and_a_new_one_can_be_undone(page, client, store):
    for number in range(60):
        store.add(Run([], means={"mrr": 0.5 if number else 0.4}))
    store.tag("1")
    page.goto(str(client.base_url))
    assert page.locator("circle.tagged").count() == 1 and "+0.100 vs baseline" in page.inner_text(".tiles")
    told = press(page, "Make baseline: run 59")
    assert "the place of Run 1" in told and "same as baseline" in told
    assert "+0.100 vs baseline" in press(page, "Undo")
    assert [entry.id for entry in store.baselines()] == [1]


def test_the_api_and_the_command_rename_and_remove(client, store):
    for _ in range(2):
        store.tag(str(store.add(Run([Row("q")], means={"cost": 0.0002}))))
    assert "0.000200" in cli("runs").stdout
    assert client.post("/api/runs/1/baseline").json()["replaced"] == [2]
    assert client.post("/api/runs/1/label", data={"label": "a/b"}).json()["run"]["label"] == "a/b"
    assert [client.delete("/api/runs/a/b").status_code for _ in range(2)] == [200, 404]
    assert store.baselines() == []
    assert json.loads(cli("runs", "--remove", "2", "--json").stdout)["runs"] == []
    assert cli("runs", "--remove", "2").exit_code == 2


def test_a_repeat_takes_back_a_label_that_has_moved_on(store):
    runs = [Run([Row("q", answer=answer)], label="nightly") for answer in "aaba"]
    assert [store.add_once(run) for run in runs] == [(1, True), (1, False), (2, True), (3, True)]
