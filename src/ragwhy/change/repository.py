"""Runs git so that it only reads, and prints the same whatever the user has configured."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from ragwhy.core.errors import RagwhyError

_CONFIG = {
    "core.quotePath": "true",
    "core.fsmonitor": "false",
    "core.splitIndex": "false",
    "core.safecrlf": "false",
    "core.hooksPath": os.devnull,
    "core.bigFileThreshold": "32m",  # Larger files count as binary, so git never loads them for a diff.
    "diff.indentHeuristic": "true",
}
# A hook that starts ragwhy sets some of these, and they would override the folder and the flags given here.
INHERITED = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_DIFF_OPTS"}


class GitFailed(RagwhyError):
    """Git ran and refused."""


def git_lines(folder: Path, *args: str, feed: bytes = b"", env: Mapping[str, str] | None = None) -> Iterator[bytes]:
    """Git's output, line by line, so that a long diff is never held whole."""
    config = [f"{key}={value}" for key, value in _CONFIG.items()]
    # A container's job does not own its checkout. Running the app there already trusts it more than git would.
    config += [f"safe.directory={each.as_posix()}" for each in (folder.resolve(), *folder.resolve().parents)]
    command = ["git", "-C", str(folder), *(word for pair in config for word in ("-c", pair)), *args]
    environment = {key: value for key, value in os.environ.items() if key not in INHERITED}
    environment |= {"GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C", **(env or {})}
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stderr:
        stdin.write(feed)
        stdin.seek(0)
        try:
            process = subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, stderr=stderr, env=environment)
        except OSError as error:
            raise RagwhyError(f"Reading the change needs git, which cannot be started: {error.strerror}.") from None
        with process:
            yield from process.stdout or ()
        if process.returncode:
            stderr.seek(0)
            message = stderr.read().decode(errors="replace").strip().splitlines() or [f"exit {process.returncode}"]
            raise GitFailed(f"git {args[0]} failed: {message[0].removeprefix('fatal: ')}")


def git(folder: Path, *args: str, feed: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
    """Git's whole output."""
    return b"".join(git_lines(folder, *args, feed=feed, env=env))


def git_word(folder: Path, *args: str) -> str:
    """Git's answer of one line."""
    return os.fsdecode(git(folder, *args)).removesuffix("\n")


def fields(output: bytes) -> list[str]:
    """The parts of an output that was asked for with -z."""
    return os.fsdecode(output).split("\0")[:-1]


def root_of(folder: Path) -> Path:
    """The top of the working tree that holds this folder."""
    try:
        return Path(git_word(folder, "rev-parse", "--show-toplevel"))
    except GitFailed as error:
        if "not a git repository" in str(error):
            raise RagwhyError(f"Cannot read the change: {folder.resolve()} is not in a git repository.") from None
        raise


def commit_named(root: Path, revision: str) -> str:
    """The sha that a branch, tag or other revision stands for."""
    if revision.startswith("-"):
        raise RagwhyError(f"{revision!r} is not a revision: name a branch, tag or commit.")
    try:
        return git_word(root, "rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")
    except GitFailed:
        advice = _shallow_advice(root) or "Check the name, or fetch it."
        raise RagwhyError(f"This repository has no revision {revision!r}. {advice}") from None


def merge_base(root: Path, revision: str, head: str) -> str:
    """The commit at which the head left the revision's history."""
    try:
        return git_word(root, "merge-base", commit_named(root, revision), commit_named(root, head))
    except GitFailed:
        advice = _shallow_advice(root) or "Name the branch that this one started from."
        raise RagwhyError(f"{revision!r} and {head} have no commit in common here. {advice}") from None


def _shallow_advice(root: Path) -> str | None:
    if git_word(root, "rev-parse", "--is-shallow-repository") != "true":
        return None
    return "The clone is shallow: run `git fetch --unshallow`, or check out with `fetch-depth: 0`."
