"""Runs the gate under the target branch's baseline and rules, and leaves a report and an artifact folder."""

import base64
import json
import os
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from ragwhy.reports.markdown import text
from ragwhy.reports.screen import defuse

env = os.environ
event = json.loads(Path(env["GITHUB_EVENT_PATH"]).read_bytes())
private = event.get("repository", {}).get("private", False)
with_text = env["PUBLISH_TEXT"] == "true" or (env["PUBLISH_TEXT"] == "auto" and private)
work = Path(tempfile.mkdtemp(dir=env["RUNNER_TEMP"]))
artifact = work / "artifact"


def trusted_checkout() -> Path:
    """The target branch's files, so that a pull request can change neither its baseline nor its rules."""
    commit = event.get("pull_request", {}).get("base", {}).get("sha") or event.get("merge_group", {}).get("base_sha")
    if not commit:
        return Path.cwd()
    if subprocess.run(["git", "cat-file", "-e", commit], capture_output=True).returncode:
        login = base64.b64encode(f"x-access-token:{env['TOKEN']}".encode()).decode()
        # The empty value first drops the checkout's own header, as two would be refused.
        key, settings = f"http.{env['GITHUB_SERVER_URL']}/.extraheader", {"GIT_CONFIG_COUNT": "2"}
        for i, value in enumerate(["", f"Authorization: basic {login}"]):
            settings |= {f"GIT_CONFIG_KEY_{i}": key, f"GIT_CONFIG_VALUE_{i}": value}
        subprocess.run(["git", "fetch", "-q", "--depth=1", "origin", commit], env={**env, **settings}, check=True)
    subprocess.run(["git", "archive", "-o", work / "base.tar", commit], check=True)
    with tarfile.open(work / "base.tar") as archive:
        archive.extractall(work / "base", [member for member in archive if member.isfile()], filter="data")
    (work / "base" / ".git").mkdir(parents=True)  # ends the search for a config file
    return work / "base"


def investigate(folder: Path, baseline: Path, head: Path) -> subprocess.CompletedProcess[str]:
    command = [
        sys.executable,
        "-I",
        "-m",
        "ragwhy",
        "investigate",
        "--json",
        f"--baseline={baseline}",
        f"--head={head}",
    ]
    command += [f"--report={artifact / name}" for name in ("report.md", "report.html")]
    command += [f"--trace={artifact / 'trace.json'}"] if with_text else ["--no-trace", "--hide-text"]
    command += [f"--model={env['MODEL']}"] if env["MODEL"] else []
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace")


def local_commands(baseline: Path, head: Path) -> str:
    if not with_text:
        return shlex.join(["ragwhy", "investigate", "--baseline", env["BASELINE"], "--head", env["HEAD"]])
    download = ["gh", "run", "download", env["GITHUB_RUN_ID"], "-R", env["GITHUB_REPOSITORY"], "-n", env["NAME"]]
    runs = [f"--baseline=ragwhy-runs/baseline{baseline.suffix}", f"--head=ragwhy-runs/head{head.suffix}"]
    return f"{shlex.join([*download, '-D', 'ragwhy-runs'])}\n{shlex.join(['ragwhy', 'investigate', *runs])}"


def main() -> None:
    artifact.mkdir()
    folder = trusted_checkout()
    baseline, head = folder / os.path.relpath(env["BASELINE"]), Path(env["HEAD"]).absolute()
    result = investigate(folder, baseline, head)
    decided = result.returncode in (0, 1) and (artifact / "report.md").exists()
    verdict = ("pass", "fail")[result.returncode] if decided else "error"
    causes = json.loads(result.stdout)["causes"] if decided else []
    if decided:
        report = (artifact / "report.md").read_text(encoding="utf-8")
    elif not baseline.is_file():
        report = f"## ERROR: the target branch has no {text(env['BASELINE'])}\n\nCommit the baseline there first.\n"
    else:
        why = text(result.stderr, 3000) if with_text else "The reason may quote a row, so it is withheld here."
        report = f"## ERROR: the runs could not be compared\n\n{why}\n"
    commands = "".join(f"    {line}\n" for line in local_commands(baseline, head).splitlines())
    report += f"\nTo investigate on your machine:\n\n{commands}"
    (artifact / "report.md").write_text(report, encoding="utf-8")
    for name, run in (("baseline", baseline), ("head", head)):
        if with_text and run.is_file():
            shutil.copyfile(run, artifact / f"{name}{run.suffix}")

    sys.stdout.buffer.write(defuse(report).encode())
    with Path(env["GITHUB_STEP_SUMMARY"]).open("a", encoding="utf-8") as summary:
        summary.write(report)
    with Path(env["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as outputs:
        outputs.write(f"verdict={verdict}\ncause={causes[0]['kind'] if causes else ''}\nfolder={artifact}\n")


main()
