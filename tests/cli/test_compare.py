import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import BASELINE, EXAMPLES, HEAD, cli

RUNS = ("--baseline", BASELINE, "--head", HEAD)


def test_investigate_names_the_cause_and_keeps_its_trace_out_of_git():
    subprocess.run(["git", "init", "-q"], check=True)
    result = cli("investigate", *RUNS)
    assert result.exit_code == 1
    assert all(words in result.stdout for words in ("hit@5", "billing/", "Try:", "No model was used"))
    (trace,) = Path("traces").glob("*.json")
    assert json.loads(trace.read_bytes())["result"]["causes"][0]["kind"] == "missing_documents"
    assert subprocess.check_output(["git", "status", "--porcelain"]) == b""


@pytest.mark.parametrize(("command", "code"), [(["regress"], 1), (["diff"], 0), (["investigate", "--no-trace"], 1)])
def test_json_is_all_that_standard_output_holds(command, code):
    result = cli(*command, *RUNS, "--json")
    assert (result.exit_code, json.loads(result.stdout)["format_version"]) == (code, 1)
    assert not Path("traces").exists()


def test_a_harmless_change_passes():
    assert cli("regress", "--baseline", BASELINE, "--head", EXAMPLES / "head-harmless.jsonl").exit_code == 0


@pytest.mark.parametrize("content", [None, b"", b"\xff\xfe{", b'{"question": "Something else?", "answer": "Yes."}'])
def test_bad_input_gets_one_message_and_exit_2(content):
    if content is not None:
        Path("head.jsonl").write_bytes(content)
    result = cli("regress", "--baseline", BASELINE, "--head", "head.jsonl")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "head.jsonl" in result.stderr and "Traceback" not in result.stderr


def test_a_crash_is_not_a_verdict(monkeypatch):
    monkeypatch.setattr("ragwhy.gate.decide", lambda *_: 1 / 0)
    assert cli("regress", *RUNS).exit_code == 2


def test_text_in_a_row_cannot_drive_the_terminal_or_the_ci_runner():
    for name, score in (("a", 1), ("b", 0)):
        row = {"question": "::error::[bold]x[/bold] \x1b[2J ##[group]", "faithfulness": score}
        Path(f"{name}.jsonl").write_text(json.dumps(row))
    output = cli("diff", "--baseline", "a.jsonl", "--head", "b.jsonl").stdout
    assert "[bold]x[/bold]" in output and "\x1b" not in output and "##[" not in output
    assert not any(line.lstrip().startswith("::") for line in output.splitlines())


def test_the_gate_imports_no_agent_framework():
    script = (
        f"import sys, ragwhy, ragwhy.cli; ragwhy.regress({str(BASELINE)!r}, {str(HEAD)!r});"
        "print({'langgraph', 'pydantic_ai', 'logfire', 'ragas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
