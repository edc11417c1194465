"""Prepares the copy for one side of a comparison: undoes the chosen hunks, and runs the setup command if needed."""

import os
import sys
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path

from ragwhy.change.git import read_change
from ragwhy.change.hunks import GitChange, Hunk
from ragwhy.change.patch import Edits, File
from ragwhy.change.repository import INHERITED, git_word
from ragwhy.core.errors import TargetError
from ragwhy.core.progress import log
from ragwhy.core.secrets import redact
from ragwhy.core.settings import Settings
from ragwhy.targets.activity import Activity, observed, with_hook
from ragwhy.targets.child import sitecustomize as hook
from ragwhy.targets.copy import Copy
from ragwhy.targets.process import Place
from ragwhy.targets.snapshot import Snapshot


class Sides:
    def __init__(self, change: GitChange, settings: Settings, place: Place, leave_out: Collection[Path]) -> None:
        """Take the snapshot, copy it, and point `place` at the copy."""
        self.change, self._settings, self._place = change, settings, place
        environments = [folder for folder in os.get_exec_path() if Path(folder, "../pyvenv.cfg").exists()]
        programs = [settings.run or settings.python or sys.executable, settings.setup or "", *environments]
        leave_out = [*leave_out, place.scratch, place.scratch.parent]
        snapshot = self.snapshot = Snapshot(change, settings, programs, leave_out)
        self._head = dict(change.changed)
        if change.head:  # The working tree may have been edited since the commit at which the head was run.
            if (since := read_change(change.head, change.root)).base != change.head:
                raise TargetError(f"The head was run at commit {change.head[:10]}. Check that out to run the app.")
            self._head |= since.undone(since.hunks)
        commit = change.head or git_word(change.root, "rev-parse", "HEAD")
        copy = self.copy = Copy(snapshot, place.scratch / "copy", commit)
        self.setup_activity = Activity()  # What the latest setup did.
        self._built_from: dict[str, File | None] | None = None  # The changed files as the latest setup saw them.

        place.folder = copy.of(Path.cwd() if snapshot.place_of(Path.cwd()) else snapshot.root)
        place.rewrite_paths = lambda text: with_hook(copy.rewrite_paths(text))
        place.environment = {
            name: copy.rewrite_paths(value) for name, value in os.environ.items() if name not in INHERITED
        }
        writable = [place.scratch, *snapshot.shared]
        if snapshot.root in place.scratch.parent.parents:  # The temporary folder is inside the checkout.
            writable.append(place.scratch.parent)
        place.environment |= {
            "PWD": str(place.folder),
            hook.CHECKOUT: str(snapshot.root),
            hook.COPY: str(copy.root),
            hook.WRITABLE: os.pathsep.join(map(str, writable)),
            hook.STARTED: str(time.time() - 0.05),  # File timestamps can lag slightly behind time.time().
        }
        if not os.environ.get("CI"):  # Stop pip from changing the system Python, which is not copied.
            place.environment.setdefault("PIP_REQUIRE_VIRTUALENV", "true")

    @contextmanager
    def laid_out(self, undone: Collection[Hunk], edits: Edits) -> Iterator[Activity]:
        """Prepare this side, for the app to run within the block. The activity is complete after the block."""
        files = self.files(undone, edits)
        inputs = {name: file for name, file in files.items() if self.affects_setup(name)}
        if not self._settings.setup or inputs == self._built_from:
            self.copy.lay_out(files, self.setup_activity.written)
        else:
            self._built_from = None
            self._set_up(files)
            self._built_from = inputs
        self._place.folder.mkdir(parents=True, exist_ok=True)
        # Installed packages are slow to scan, and their changes matter only during setup.
        with self._watched(libraries=False) as activity:
            yield activity

    def files(self, undone: Collection[Hunk], edits: Edits) -> dict[str, File | None]:
        """This side's version of each changed file."""
        return self._head | self.change.undone(undone) | dict(edits)

    def affects_setup(self, name: str) -> bool:
        path = os.path.relpath(self.snapshot.root / name)
        patterns = [os.path.normpath(pattern).replace("**/", "*") for pattern in self._settings.setup_paths]
        return not patterns or any(fnmatch(path, pattern) or fnmatch(path, f"{pattern}/*") for pattern in patterns)

    def leave_out(self, paths: set[str]) -> None:
        """From now on, sides start without these files of the user's."""
        self.copy.left_out, self._built_from = paths, None

    def _set_up(self, files: dict[str, File | None]) -> None:
        command = self._settings.setup or ""
        self.copy.lay_out(files)
        log.info(f"Setting up: {redact(command)}")
        with self._watched(libraries=True) as self.setup_activity:
            self._place.execute(self._place.rewrite_paths(command), redact(command), self._settings.run_timeout)
        # If setup read or appended to the user's existing index, old chunks would remain, so rerun it without that.
        replaced = set(filter(self.snapshot.is_state, self.setup_activity.written)) - self.copy.left_out
        self.copy.left_out |= replaced
        if replaced & self.setup_activity.read or any(map(self.copy.was_extended, replaced)):
            log.info("Setup built on files that it had made before, so it runs again without them.")
            self._set_up(files)

    @contextmanager
    def _watched(self, libraries: bool) -> Iterator[Activity]:
        with observed(self._place) as activity, self.copy.watched(activity, libraries):
            yield activity
