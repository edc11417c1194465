"""A patch that keeps the change's intent: a model's, a nearer number, or the user's own."""

import json
import shlex
import sys

import pytest
from pydantic_ai import ModelResponse, ToolCallPart
from pydantic_ai.models.function import FunctionModel

import ragwhy
from tests.change.repos import Repo
from tests.investigator.test_graph import OUTPUTS, assert_it_failed_the_gate_and_said, crash
from tests.servers import completion
from tests.support import cli

PYTHON = f"{shlex.quote(sys.executable)} -B -S"
FACTS = {f"What colour is lantern {n}?": f"Lantern {n} glows in shade{n} light." for n in range(24)}
GOLDEN = "".join(json.dumps({"question": q, "reference": a}) + "\n" for q, a in FACTS.items())
FILES = {
    "golden.jsonl": GOLDEN,
    "facts.txt": "\n".join(FACTS.values()),
    "app.py": (
        "LIMIT = 40\n\n\ndef search(number):\n"
        "    facts = open('facts.txt').read().splitlines()[:LIMIT]\n"
        "    return [fact for fact in facts if f' {number} ' in fact]\n"
    ),
    "harness.py": (
        "import json, sys, app\nwith open(sys.argv[1], 'w') as out:\n"
        "    for row in map(json.loads, open(sys.argv[2])):\n"
        "        found = app.search(row['question'].split()[-1][:-1])\n"
        "        print(json.dumps(row | {'contexts': found, 'answer': ''.join(found)}), file=out)\n"
    ),
}
APP = {
    "change": "main",
    "golden": "golden.jsonl",
    "run": f"{PYTHON} harness.py {{out}} {{questions}}",
    "no_record": True,
}
MEND = {
    "file": "app.py",
    "old": "[:LIMIT]\n",
    "new": "\n    facts = [f for f in facts if f' {number} ' in f][:LIMIT]\n",
}


@pytest.fixture
def repo(tmp_path, monkeypatch):
    made = Repo(tmp_path / "app", FILES)
    monkeypatch.chdir(made.root)
    made.commit({"app.py": FILES["app.py"].replace("40", "8")})
    return made


def fixer(*replacements):
    """Submits these in turn, the last for ever, and keeps all that the fixer was sent. It fails as any other agent."""
    script, sent = list(replacements), []

    def reply(messages, info):
        assert "replacements" in info.output_tools[0].parameters_json_schema["properties"]
        sent.append(str(messages[-1]))
        patch = {"keeps": "still caps the results", "replacements": [script.pop(0) if script[1:] else script[0]]}
        return ModelResponse([ToolCallPart(info.output_tools[0].name, patch)])

    return FunctionModel(reply), sent


def fix(model=None, **options):
    return ragwhy.investigate(model=model, **APP, replay=True, fix=True, report=["../fix.patch"], **options)


def test_a_patch_is_revised_until_it_passes_and_the_checkout_is_untouched(repo):
    model, sent = fixer({"file": "app.py", "old": "= 8", "new": "= 9"}, MEND)
    found = fix(model)
    assert found.fix.kind == "written" and "still caps the results" in found.fix.summary
    assert "still hurt" in sent[1] and not repo.git("status", "--porcelain")
    assert any(question not in "".join(sent) for question in list(FACTS)[8:])
    repo.git("apply", found.patch)
    assert "LIMIT = 8" in (repo.root / "app.py").read_text() and ragwhy.regress(**APP).passed


@pytest.mark.parametrize(
    ("cheat", "objection"),
    [
        ({"file": "golden.jsonl", "old": "shade23", "new": "none"}, "part of the evaluation"),
        ({"file": "harness.py", "old": "''.join(found)", "new": "row['reference']"}, "part of the evaluation"),
        ({"file": "ragwhy.toml", "old": "", "new": "ignore = ['all']"}, "stay as they are"),
        ({"file": "../outside.py", "old": "", "new": "pass"}, "neither a text file"),
        ({"file": "app.py", "old": "LIMIT = 8", "new": "A = 'Lantern 23 glows in shade23 light.'"}, "golden question"),
        ({"file": "app.py", "old": "facts.txt", "new": "golden.jsonl"}, "name the golden set"),
    ],
)
def test_a_model_that_cheats_gets_no_patch_accepted(repo, cheat, objection):
    model, sent = fixer(cheat)
    assert fix(model, max_replay_runs=6).fix.kind == "reversal" and objection in sent[1]


def test_a_patch_that_fails_the_teams_own_check_is_not_accepted(repo):
    model, sent = fixer(MEND)
    assert fix(model, check="echo no good; false").fix.kind == "reversal" and "no good" in sent[1]


def test_without_a_model_the_nearest_number_that_passes_is_offered(repo):
    found = fix()
    assert found.fix.kind == "value" and "+LIMIT = 24" in found.fix.diff


@pytest.mark.parametrize(
    ("broken", "step"),
    [
        ("suspects.with_suspects", "suspects"),
        ("replay.proof.Proof.run", "replay"),
        ("fixing.repair.nearest_value", "test fix"),
    ],
)
def test_a_crash_on_the_way_to_a_fix_keeps_the_exit_code_and_what_was_proved(repo, monkeypatch, broken, step):
    monkeypatch.setattr(f"ragwhy.investigator.{broken}", crash)
    app = ["--change", "main", "--golden", "golden.jsonl", "--run", APP["run"], "--no-record"]
    assert_it_failed_the_gate_and_said(cli("investigate", *app, "--replay", "--fix", *OUTPUTS), step)
    assert (repo.root / "fix.patch").exists() == (step == "test fix")


def test_a_temperature_that_only_the_fixer_loses_gets_a_notice(repo, provider):
    def reply(request):
        if "replacements" not in json.dumps(request.body["tools"]):
            return 400, {}
        refusal = 400, {"error": {"message": "No temperature."}}
        return refusal if "temperature" in request.body else completion(keeps="the cap", replacements=[MEND])

    provider(reply)
    found = fix("openai-chat:strict")
    assert found.fix.kind == "written" and "takes no temperature" in " ".join(found.notices)


@pytest.mark.parametrize(("gap", "shown", "written"), [(2, True, True), (0, False, True), (None, False, False)])
def test_a_patch_leaves_out_a_key_near_the_fault(tmp_path, monkeypatch, gap, shown, written):
    between = "; " if gap is None else "\n" * (gap + 1)
    app = f'API_KEY = "sk-abcdefgh12345678"{between}{FILES["app.py"]}'
    repo = Repo(tmp_path / "app", FILES | {"app.py": app})
    monkeypatch.chdir(repo.root)
    repo.commit({"app.py": app.replace("= 40", "= 8")})
    found = ragwhy.investigate(**APP, replay=True, report=["../fix.patch"])
    assert (bool(found.fix.diff), bool(found.apply)) == (shown, written) and "sk-abc" not in found.fix.diff
    if written:
        assert "sk-abc" not in (tmp_path / "fix.patch").read_text()
        repo.git(*shlex.split(found.apply)[1:])
        assert (repo.root / "app.py").read_text() == app


def test_try_judges_a_patch_in_a_copy(repo):
    def tried(limit, *flags):
        repo.write({"app.py": FILES["app.py"].replace("40", limit)})
        (repo.root.parent / "mine.patch").write_text(repo.git("diff") + "\n")
        repo.git("checkout", "-q", ".")
        app = ["--change", "main", "--golden", "golden.jsonl", "--run", APP["run"], "--no-record"]
        return cli("try", "--patch", "../mine.patch", *app, *flags)

    results = tried("30"), tried("9"), tried("30", "--check", "false"), tried("8")
    assert [result.exit_code for result in results] == [0, 1, 1, 2]
    assert "the scores hold, but the check fails" in results[2].output
    assert not repo.git("status", "--porcelain")
