"""Writes the fix: the patch that was accepted, or else the one that undoes the confirmed hunks."""

import os
import shlex
from pathlib import Path

from ragwhy.change.hunks import GitChange, Hunk
from ragwhy.core.files import write_atomically
from ragwhy.investigator import Investigation
from ragwhy.investigator.fixing.patches import SafePatch, safe_patch
from ragwhy.investigator.results import Fix

_LONGEST_SHOWN = 20_000  # A reversal with more characters is left out of the result. Its file has no limit.


def reversal(result: Investigation, change: GitChange | None) -> Fix | None:
    if not (change and (hunks := [hunk for hunk in _confirmed(result, change) if not change.is_unsaved(hunk)])):
        return None
    patch = safe_patch(change, change.undone(hunks))
    diff = patch.diff if patch and len(patch.diff) <= _LONGEST_SHOWN else ""
    return Fix("reversal", "The patch undoes the guilty lines, and with them what they were for.", diff)


def _confirmed(result: Investigation, change: GitChange) -> list[Hunk]:
    numbers = {suspect.hunk for cause in result.causes for suspect in cause.proved_hunks}
    return [change.hunks[number - 1] for number in sorted(numbers)]


def write_patch(result: Investigation, change: GitChange | None, path: Path, replayed: bool) -> None:
    if not (change and (confirmed := _confirmed(result, change))):
        hint = "." if replayed else ": that takes --replay."
        return result.notices.append(f"No hunk was confirmed, so {path} was not written{hint}")
    if result.fix and result.fix.kind != "reversal":
        return _write(result, SafePatch(result.fix.diff.encode(), has_context=True), path, change.root)
    if unsaved := ", ".join(hunk.file for hunk in confirmed if change.is_unsaved(hunk)):
        result.notices.append(f"Git has no copy of {unsaved}, so no patch deletes it. Move it away yourself.")
    if not (hunks := [hunk for hunk in confirmed if not change.is_unsaved(hunk)]):
        return None
    if patch := safe_patch(change, change.undone(hunks)):
        return _write(result, patch, path, change.root)
    return result.notices.append(f"The lines to undo hold a credential, so {path} was not written.")


def _write(result: Investigation, patch: SafePatch, path: Path, root: Path) -> None:
    write_atomically(path, patch.content)
    # In a subfolder, `git apply` silently skips the files outside it, so the command must run at the root.
    at_root = root.samefile(".")
    name = path if at_root or path.is_absolute() else os.path.relpath(path, root)
    git = ["git"] if at_root else ["git", "-C", os.path.relpath(root)]
    flags = [] if patch.has_context else ["--unidiff-zero"]
    result.patch, result.apply = str(path), shlex.join([*git, "apply", *flags, str(name)])
