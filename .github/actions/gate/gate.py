"""Runs the gate under the target branch's rules, and leaves a report and an artifact folder."""

import base64
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec

from ragwhy.investigator import Investigation
from ragwhy.reports import pointers, wording
from ragwhy.reports.markdown import text
from ragwhy.reports.screen import escape_ci_commands, printable

env = os.environ
event = json.loads(Path(env["GITHUB_EVENT_PATH"]).read_bytes())
private = event.get("repository", {}).get("private", False)
with_text = env["GATE_PUBLISH_TEXT"] == "true" or (env["GATE_PUBLISH_TEXT"] == "auto" and private)
work = Path(tempfile.mkdtemp(dir=env["RUNNER_TEMP"]))
artifact, target, outcome = work / "artifact", work / "target", work / "result.json"
DOWNLOADS = "ragwhy-runs"  # The folder that the printed commands download the artifact to.


class NoVerdict(Exception):
    """The gate could not reach a verdict. The arguments are a headline and advice, both in Markdown."""


def absolute(name: str) -> Path:
    """Symlinks are not resolved, or a pull request could point a path at another project's baseline and rules."""
    return Path(os.path.normpath(Path(env["GATE_WORKING_DIRECTORY"], name).absolute()))


def target_revision() -> str | None:
    if pull := event.get("pull_request"):
        return f"refs/heads/{pull['base']['ref']}"  # base.sha is not updated when the branch moves.
    return event.get("merge_group", {}).get("base_sha")


def is_from_this_repository() -> bool:
    """False for a fork, even a deleted one, and for a merge queue, whose event does not name the source repository."""
    source = event.get("pull_request", {}).get("head", {}).get("repo") or {}
    return source.get("full_name") == env["GITHUB_REPOSITORY"]


def has_accepting_label() -> bool:
    labels = event.get("pull_request", {}).get("labels", [])
    return any(label["name"].casefold() == env["GATE_ACCEPT_LABEL"].casefold() for label in labels)


def git(folder: Path, *arguments: str) -> str | None:
    """Run git with the job's token. Returns its output, or None if it failed."""
    server = env["GITHUB_SERVER_URL"]
    login = base64.b64encode(f"x-access-token:{env['GATE_TOKEN']}".encode()).decode()
    header = f"http.{server}/.extraheader"
    # The empty value first drops any header of the runner's own, as two would be refused.
    config = [(header, ""), (header, f"Authorization: basic {login}"), ("core.longpaths", "true")]
    variables = {**env, "GIT_CONFIG_COUNT": str(len(config)), "GIT_LFS_SKIP_SMUDGE": "1", "GIT_TERMINAL_PROMPT": "0"}
    for i, (key, value) in enumerate(config):
        variables |= {f"GIT_CONFIG_KEY_{i}": key, f"GIT_CONFIG_VALUE_{i}": value}
    result = subprocess.run(["git", *arguments], cwd=folder, env=variables, stdout=subprocess.PIPE, errors="replace")
    return None if result.returncode else result.stdout.strip()


def fetch(*arguments: str) -> list[str]:
    origin = f"{env['GITHUB_SERVER_URL']}/{env['GITHUB_REPOSITORY']}"
    return ["fetch", "-q", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", origin, *arguments]


def check_out(revision: str) -> None:
    """Check out the revision in a new repository, since `git archive` omits export-ignore files and the job's own
    checkout may be sparse or a fork.
    """
    target.mkdir()
    checkout = ["-c", "core.autocrlf=false", "checkout", "-q", "FETCH_HEAD"]
    for command in (["init", "-q"], fetch("--depth=1", revision), checkout):
        if git(target, *command) is None:
            raise NoVerdict(
                f"{text(revision)} could not be checked out",
                "The job's log has git's reason. The token needs `contents: read`.",
            )


def merge_base() -> str | None:
    """The merge base of the checkout and the target branch. Fetches missing history, but changes no branch or file."""
    project = absolute(".")
    if not (target.exists() and project.is_dir() and (head := git(project, "rev-parse", "HEAD"))):
        return None
    tip = git(target, "rev-parse", "HEAD")
    shallow = git(project, "rev-parse", "--is-shallow-repository") == "true"
    # A pull request's merge commit has the target branch's tip as a parent, so a shallow fetch is usually enough.
    for wanted in (["--deepen=50", tip, head], ["--unshallow", tip]) if shallow else ([tip],):
        fetched = git(project, *fetch("--no-write-fetch-head", *wanted)) is not None
        if fetched and (base := git(project, "merge-base", tip, head)):
            return base
    print("::warning::The checkout has no history in common with the target branch, so no line is named.", flush=True)
    return None


def in_target_branch(names: dict[str, str]) -> dict[str, Path]:
    """Map paths to the target branch's copies, so that a pull request cannot change the baseline, labels or rules."""
    paths, revision = {role: absolute(name) for role, name in names.items()}, target_revision()
    if not revision:
        return paths
    workspace, project = Path.cwd(), absolute(".")
    downwards = [folder for folder in (*reversed(project.parents), project) if folder.is_relative_to(workspace)]
    root = next((folder for folder in downwards if (folder / ".git").exists()), workspace)
    for path in paths.values():
        if not path.is_relative_to(root):
            raise NoVerdict(f"{text(str(path))} is outside the repository", "It must come from the target branch.")
    check_out(revision)
    copies = {role: target / path.relative_to(root) for role, path in paths.items()}
    for path, copy in zip(paths.values(), copies.values(), strict=True):
        if not copy.exists():
            missing = text(path.relative_to(root).as_posix())
            raise NoVerdict(f"the target branch has no {missing}", "Commit it there first.")
    return copies


def investigate() -> Investigation:
    """Run investigate.py in the target branch, and so fill the artifact folder."""
    if env["GATE_HEAD"] and not env["GATE_BASELINE"]:
        raise NoVerdict("`head` needs `baseline`", "Give both, or neither to have both runs made.")
    names = {"folder": ".", "baseline": env["GATE_BASELINE"], "golden": env["GATE_GOLDEN"]}
    paths = in_target_branch({role: name for role, name in names.items() if name})
    runs = {"baseline": paths.get("baseline"), "head": absolute(env["GATE_HEAD"]) if env["GATE_HEAD"] else None}
    for name, run in runs.items():
        if with_text and run and run.is_file():
            shutil.copyfile(run, artifact / f"{name}{run.suffix}")
    if not paths["folder"].is_dir():
        raise NoVerdict(f"{text(env['GATE_WORKING_DIRECTORY'])} is not a folder", "Check `working-directory`.")
    change = merge_base()
    if not (change or runs["baseline"]):
        raise NoVerdict(
            "there is no merge base to run",
            "Run on `pull_request` or `merge_group`, after `actions/checkout`. Elsewhere, give `baseline`.",
        )
    job = runs | {
        "options": {
            "golden": paths.get("golden"),
            "model": env["GATE_MODEL"] or None,
            "run": env["GATE_RUN"] or None,
            "fix": env["GATE_FIX"] or None,
            "home": None if runs["head"] else env["GATE_CACHE"],
        },
        "change": change,
        "project": absolute("."),
        "with_text": with_text,
        "may_fix": is_from_this_repository(),
        "baseline_name": env["GATE_BASELINE"],
        "artifact": artifact,
        "downloads": DOWNLOADS,
        "result": outcome,
    }
    result = subprocess.run(
        [sys.executable, "-I", "-X", "utf8", Path(__file__).with_name("investigate.py")],
        input=json.dumps(job, default=str),
        cwd=paths["folder"],
        env={name: value for name, value in env.items() if not name.startswith("GATE_")},  # The app gets no token.
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if result.returncode:
        why = text(result.stderr, 3000) if with_text else "The reason may quote a row, so it is withheld here."
        raise NoVerdict("the runs could not be compared", why)
    return msgspec.json.decode(outcome.read_bytes(), type=Investigation)


def annotations(investigation: Investigation, accepted: bool) -> str:
    """Workflow commands that mark each cause's line in the pull request."""
    commands = ""
    for cause in investigation.causes:
        for pointer in pointers.for_cause(cause, investigation):
            for hunk in pointer.hunks if pointer.label != "Or" else ():
                blocks = hunk.status == "confirmed" and not accepted
                level = "error" if blocks else "warning" if pointer.label == "Line" else "notice"
                place = f"file={escaped(hunk.file, ':,')},line={hunk.start},endLine={hunk.end}"
                message = escaped(f"{cause.summary}\n{pointer.label}: {pointer.code}{pointer.text}")
                commands += f"::{level} {place},title=ragwhy::{message}\n"
    return commands


def escaped(value: str, separators: str = "") -> str:
    return printable(value).translate({ord(c): f"%{ord(c):02X}" for c in f"%\n{separators}"})


def local_commands() -> list[list[str]]:
    commands = [["cd", env["GATE_WORKING_DIRECTORY"]]] if absolute(".") != Path.cwd() else []
    runs = {name: run for name in ("baseline", "head") if (run := env[f"GATE_{name.upper()}"])}
    if with_text:
        source = [env["GITHUB_RUN_ID"], "-R", env["GITHUB_REPOSITORY"], "-n", env["GATE_NAME"]]
        commands.append(["gh", "run", "download", *source, "-D", DOWNLOADS])
        runs = {name: f"{DOWNLOADS}/{name}{Path(run).suffix}" for name, run in runs.items()}
    flags = runs | {
        "golden": env["GATE_GOLDEN"],
        "change": (pull := event.get("pull_request")) and f"origin/{pull['base']['ref']}",
        "run": "head" not in runs and env["GATE_RUN"],
    }
    return [*commands, ["ragwhy", "investigate", *(f"--{name}={value}" for name, value in flags.items() if value)]]


def main() -> None:
    artifact.mkdir()
    try:
        investigation = investigate()
        verdict, cause = (
            wording.verdict(investigation.gate).lower(),
            investigation.causes[0].kind if investigation.causes else "",
        )
        accepted = verdict == "fail" and has_accepting_label()
        sys.stdout.buffer.write(annotations(investigation, accepted).encode(errors="replace"))
        report = (artifact / "report.md").read_text(encoding="utf-8")
    except NoVerdict as error:
        verdict, cause, accepted = "error", "", False
        report = "## ERROR: {}\n\n{}\n".format(*error.args)
    if accepted:
        label = text(env["GATE_ACCEPT_LABEL"])
        report = f'**Accepted by the label "{label}":** this regression does not fail the job.\n\n{report}'
    commands = "".join(f"    {shlex.join(command)}\n" for command in local_commands())
    report += f"\nTo investigate on your machine:\n\n{commands}"
    (artifact / "report.md").write_text(report, encoding="utf-8")

    sys.stdout.buffer.write(escape_ci_commands(report).encode())
    with Path(env["GITHUB_STEP_SUMMARY"]).open("a", encoding="utf-8") as summary:
        summary.write(report)
    with Path(env["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as outputs:
        outputs.write(f"verdict={verdict}\ncause={cause}\nfolder={artifact}\n")
        outputs.write(f"accepted={json.dumps(accepted)}\nresult={outcome}\n")


main()
