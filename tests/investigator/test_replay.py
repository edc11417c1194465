import re
import shlex
from collections import Counter

import pytest
from msgspec import structs

import ragwhy
from tests.bench.replay import GOLDEN, TARGET, trial
from tests.lab import tunable
from tests.servers import completion, serving
from tests.support import BASELINE, HEAD, ROOT, altered, cli

HARMLESS = {"top_k": 6, "cite": True, "min_match": 0.24}


def record(**values):
    return ragwhy.evaluate(GOLDEN, target=TARGET, set=values)


def replay(head, baseline=None, **options):
    return ragwhy.investigate(baseline or record(), head, replay=True, **{"target": TARGET} | options)


def statuses(found):
    return {cause.kind: cause.experiment.status for cause in found.causes}


@pytest.mark.parametrize(
    ("harmful", "words"),
    [
        ({"skip": "billing"}, "alone restores"),
        ({"skip": "billing", "max_chars": 40}, " and "),
        ({"score_scale": 0.01, "min_score": 0.15}, "only hurt together"),
    ],
)
def test_the_culprits_are_found_and_the_rest_cleared(harmful, words):
    found = replay(record(**HARMLESS, **harmful))
    assert (set(found.replay.culprits), set(found.replay.cleared)) == (set(harmful), set(HARMLESS))
    assert words in " ".join(found.replay.findings) and set(statuses(found).values()) == {"confirmed"}


@pytest.mark.parametrize("seed", [1, 3, 5])
def test_sampled_answers_do_not_mislead_it(seed):
    harmful, named, _ = trial(seed)
    assert named == harmful


def test_over_http_no_experiment_is_repeated_and_the_budget_holds():
    with serving(lambda request: tunable.ask(**request.body)) as server:
        found = replay(record(**HARMLESS, skip="billing"), target=None, sut_url=server.url, max_replay_calls=100)
    assert found.replay.culprits == ["skip"] and found.replay.calls == len(server.requests) <= 100
    assert max(Counter(str(sorted(request.body.items())) for request in server.requests).values()) == 1


def test_a_regression_that_does_not_reproduce_confirms_nothing():
    found = replay(structs.replace(record(skip="billing"), settings=record(top_k=6).settings))
    assert "does not reproduce" in found.replay.findings[0] and statuses(found) == {"missing_documents": "untested"}


@pytest.mark.parametrize(
    ("fault", "kind"), [({"skip": "billing"}, "missing_documents"), ({"max_chars": 40}, "truncated_answers")]
)
def test_the_stage_swap_needs_no_settings(fault, kind):
    baseline, head = (structs.replace(run, settings={}) for run in (record(), record(**fault)))
    found = replay(head, baseline, set=fault)
    assert statuses(found) == {kind: "confirmed"} and "baseline's passages" in found.replay.findings[0]


def test_a_cause_outside_the_settings_refutes_nothing():
    def unlisted(run):
        return structs.replace(run, settings={"top_k": run.settings["top_k"]})

    found = replay(unlisted(record(skip="billing", top_k=6)), unlisted(record()), set={"skip": "billing"})
    assert "lies elsewhere" in found.replay.findings[0] and found.replay.cleared == []


def test_a_probes_mistake_is_refuted_and_demoted():
    # The recorded head looks as if its generator were broken too, but only the passages were.
    head = record(skip="billing")
    head = altered(head, lambda row: {"answer": "<|pad|>" if "billing" in row.tags else row.answer})
    found = replay(structs.replace(head, settings=record(skip="billing").settings))
    assert statuses(found) == {"missing_documents": "confirmed", "malformed_answers": "refuted"}
    assert (found.causes[-1].kind, found.causes[-1].confidence) == ("malformed_answers", "low")


def test_a_failing_target_leaves_the_report_whole():
    result = cli("investigate", "--baseline", BASELINE, "--head", HEAD, "--replay", "--target", "absent:ask")
    assert result.exit_code == 1 and "untested" in result.stdout and "could not be replayed" in result.stdout


def test_a_run_file_names_neither_the_target_nor_a_secret(monkeypatch):
    monkeypatch.setenv("PRIVATE", "not-for-the-pipeline")
    head = record(skip="billing")
    head.settings |= {"target": "os:abort", "extra": "env:PRIVATE"}
    with pytest.raises(ragwhy.SettingsError, match="needs the pipeline"):
        replay(head, target=None)
    with serving(lambda _: {"answer": "No."}) as server:
        replay(head, target=None, sut_url=server.url)
    assert server.requests and "not-for-the-pipeline" not in str(server.requests)


@pytest.mark.parametrize("allowed", [True, False])
def test_the_supervisor_can_replay_only_when_asked_to(provider, allowed):
    answer = completion(kind="missing_documents", explanation="Gone.", citations=[], fix="")
    server = provider(completion("replay", revert=["skip"]), answer)
    runs = record(), record(skip="billing")
    ragwhy.investigate(*runs, "openai-chat:any", mode="supervisor", replay=allowed, target=TARGET)
    assert ("hurt questions recover" in str(server.requests[1].body)) == allowed


def test_the_documented_example_runs(monkeypatch, tmp_path):
    monkeypatch.setenv("RAGWHY_HOME", str(tmp_path))
    script = re.search(r"```sh\n(.*?)```", (ROOT / "docs" / "replay.md").read_text("utf-8"), re.S)[1]
    lines = script.replace("\\\n", "").replace("tests/lab/golden.jsonl", GOLDEN.as_posix()).splitlines()
    *_, result = (cli(*shlex.split(line)[1:]) for line in lines)
    assert result.exit_code == 1 and "Reverting query_words (3 to 50) alone" in " ".join(result.stdout.split())
