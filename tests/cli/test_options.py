import subprocess
import sys

import pytest
from typer.testing import CliRunner

from ragwhy import SettingsError
from ragwhy.cli.app import app
from ragwhy.core.settings import resolve
from tests.support import BASELINE, HEAD, cli


def test_flags_become_settings_and_absent_ones_leave_the_variables_in_force(monkeypatch):
    seen = []

    def regress(baseline, head, **options):
        seen.append(resolve(options))
        raise SettingsError("stop")

    monkeypatch.setattr("ragwhy.api.regress", regress)
    monkeypatch.setenv("RAGWHY_STRICT", "true")
    monkeypatch.setenv("RAGWHY_GATE", "mrr")
    cli(
        "regress", "--head", "b", "--k", 3, "--k", 7, "--timeout", ".5", "--set", "a=1,2", "--hide-text", "--retries", 0
    )
    expected = {"k": [3, 7], "timeout": 0.5, "set": {"a": "1,2"}, "hide_text": True, "retries": 0}
    assert seen == [resolve(expected)]
    assert (seen[0].strict, seen[0].gate) == (True, ["mrr"])


@pytest.mark.parametrize(
    "line", ["nonsense", "--nonsense", "regress", "trace", "regress --head a --k x", "diff --head a --limit -1"]
)
def test_bad_usage_exits_2_with_an_error(line):
    result = cli(*line.split())
    assert result.exit_code == 2
    assert "Error" in result.stderr and "Traceback" not in result.stderr


def test_help_has_a_panel_for_each_group():
    result = cli("investigate", "-h")
    assert result.exit_code == 0
    assert all(title in result.stdout for title in ("Reading", "Rules", "Live pipeline", "Telemetry"))


def test_the_shell_completes_flags():
    shell = {"_RAGWHY_COMPLETE": "complete_bash", "COMP_WORDS": "ragwhy regress --thr", "COMP_CWORD": "2"}
    assert CliRunner().invoke(app, env=shell, prog_name="ragwhy").stdout.split() == ["--threshold"]


def test_the_gate_starts_without_slow_imports():
    arguments = ["regress", "--baseline", BASELINE, "--head", HEAD, "--strict", "--k", "3"]
    done = subprocess.run([sys.executable, "-Ximporttime", "-m", "ragwhy", *arguments], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 1
    assert imported & {"typer", "jinja2", "rapidfuzz", "rich"} == {"typer"}
