"""Checks that the runs exercised the change. Two runs that never used the changed code agree, but prove nothing."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from ragwhy.change import pins
from ragwhy.change.edits import ASSIGNMENT, DEFINITION, NAME, Edit, Source, SourceFile
from ragwhy.change.hunks import Hunk
from ragwhy.change.roles import role_of
from ragwhy.core.errors import CannotCompare
from ragwhy.core.progress import log
from ragwhy.core.run import Row, Run
from ragwhy.targets.process import Crashed
from ragwhy.targets.runner import Runner

_IMPORT = re.compile(r"\s*(?:import|from)\s")
_ENTRY_METHODS = ("retrieve", "invoke", "query", "chat")  # ragwhy calls these on a target that is an object.


class Exercise:
    """Checks which hunks the app really used. Create it right after the head's run, whose file activity it reads."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._sides, self._source = runner, runner.sides, Source(runner.sides.change)
        self._hunks = list(filter(self._may_matter, runner.sides.change.hunks))
        target = runner.settings.target
        self._entry_points = {*NAME.findall(target), *_ENTRY_METHODS} if target else set()
        self._read_activity()

    def _read_activity(self) -> None:
        snapshot, run, setup = self._sides.snapshot, self._runner.activity, self._sides.setup_activity
        self._read_by_run = {snapshot.in_git.get(path, "") for path in run.read}
        self._read_by_setup = {snapshot.in_git.get(path, "") for path in setup.read}
        # These are git-ignored files, such as an old index, that the run read and setup did not rebuild.
        self._reused_data = set(filter(snapshot.is_state, run.read)) - setup.written - self._sides.copy.left_out
        built = any(not snapshot.is_installed(path) for path in run.read & setup.written)
        # Setup may add an index file next to the user's old ones, and then the app searches both old and new data.
        added = {(path.parent, path.suffix) for path in map(Path, setup.written - snapshot.files.keys())}
        is_mixed = any((path.parent, path.suffix) in added for path in map(Path, self._reused_data))
        self._is_rebuilt = bool(self._runner.settings.setup) and ((built and not is_mixed) or not self._reused_data)

    def found_stale_index(self, questions: Sequence[Row]) -> bool:
        """Test whether the app rebuilds its index when it is missing. If so, later runs start without the old index."""
        snapshot, sides = self._sides.snapshot, self._sides
        read_before = self._runner.activity.read | sides.setup_activity.read
        if self._is_rebuilt or not (self._reused_data and self._hunks):
            return False
        # The app may only check that its index folder exists, so omit the whole folder unless it has tracked files.
        tracked_folders = {folder for path in snapshot.in_git for folder in Path(path).parents}
        roots = {path if path.parent in tracked_folders else path.parent for path in map(Path, self._reused_data)}
        index = {path for path in snapshot.files if not roots.isdisjoint((Path(path), *Path(path).parents))}
        before = sides.copy.left_out
        log.info("Checking whether the app builds its own index")
        sides.leave_out(before | index)
        with suppress(Crashed):
            self._runner.run(questions[:1])
            for step in (self._runner.activity, sides.setup_activity):
                # Writing the index is not enough: an app that reads no documents has only created an empty store.
                documents = (step.read - read_before - index) & snapshot.files.keys()
                if step.written & index and documents:
                    self._read_activity()
                    return True
        sides.leave_out(before)
        return False

    def check(self, baseline: Run, head: Run) -> None:
        """Raise CannotCompare if some hunk that may affect quality was not exercised."""
        files = list(dict.fromkeys(hunk.file for hunk in self._hunks if not self._was_tested(hunk, baseline, head)))
        if not files:
            return
        settings, index = self._runner.settings, min(self._reused_data, default=None)
        if not settings.setup:
            advice = "Give the command that installs and ingests as --setup COMMAND, or `setup` in the config."
        elif not all(map(self._sides.affects_setup, files)):
            advice = "`setup` uses them, so add them to setup_paths."
        elif index and not self._is_rebuilt:
            advice = f"Have `setup` rebuild {index}. If no change can bear on that file, name it with --share."
        else:
            advice = "Have `setup` install just the listed packages, as `uv sync` or a new environment does."
        listed = ", ".join(files[:5]) + (f" and {len(files) - 5} more" if files[5:] else "")
        raise CannotCompare(f"No quality fell, but the runs did not exercise the change to {listed}. {advice}")

    def _may_matter(self, hunk: Hunk) -> bool:
        role, path = role_of(hunk.file), self._sides.snapshot.root / hunk.file
        is_gate_config = path.name == "ragwhy.toml" or hunk.file.startswith(".gitlab")
        is_top_level = Path.cwd().is_relative_to(path.parent)
        if is_gate_config or role in ("tests", "tooling", "golden") or (role == "docs" and is_top_level):
            return False
        if is_top_level and role in ("data", "config") and self._sides.change.is_unsaved(hunk):
            # A new, uncommitted file here may be an earlier report or patch, so it counts only if the code mentions it.
            return any(map(self._source.mentions, (path.name, f"*{path.suffix}")))
        if hunk.action != "edited" or not (lines := hunk.removed + hunk.added):
            return True
        if role == "code":
            return (edit := Edit(hunk, self._source)).old != edit.new
        if role == "pins":
            above = self._sides.change.lines(hunk.file)[: hunk.start - bool(hunk.added)]
            return pins.for_installer(hunk.removed, above) != pins.for_installer(hunk.added, above)
        return role != "config" or any(line.strip()[:1] not in ("#", "") for line in lines)

    def _was_tested(self, hunk: Hunk, baseline: Run, head: Run) -> bool:
        if not self._sides.affects_setup(hunk.file):  # Setup was not run again for it.
            return self._reached(hunk, self._read_by_run) or not self._reached(hunk, self._read_by_setup)
        if role_of(hunk.file) != "pins":
            return self._is_rebuilt or self._reached(hunk, self._read_by_run)
        named = pins.versions("\n".join(hunk.removed)).keys() | pins.versions("\n".join(hunk.added)).keys()
        old, new = (run.surroundings.packages if run.surroundings else {} for run in (baseline, head))
        if pins.narrows_around(hunk.removed, hunk.added, new) and old == new:
            return True
        installed = named & new.keys()
        # Removing a requirement does not uninstall it from a copied environment, so the removal was not tested.
        dropped = installed - pins.versions(self._sides.change.text(hunk.file) or "").keys()
        if dropped and any(map(self._sides.snapshot.is_installed, self._sides.snapshot.files)):
            return False
        if old and any(old.get(name) != new[name] for name in installed):
            return self._is_rebuilt or not self._reused_data
        return self._is_rebuilt and (hunk.file in self._read_by_setup or not installed)

    def _reached(self, hunk: Hunk, opened: set[str]) -> bool:
        """Whether a hunk may have had an effect on a setup or a run that opened these files."""
        # A deleted file cannot be opened, so look for a file with the same suffix and top folder.
        if hunk.action == "deleted":
            kinds = {(path.suffix, path.parent.parts[:1]) for path in map(PurePosixPath, opened)}
            path = PurePosixPath(hunk.file)
            return role_of(hunk.file) == "code" or (path.suffix, path.parent.parts[:1]) in kinds
        if hunk.file not in opened or role_of(hunk.file) not in ("code", "config"):
            return hunk.file in opened
        edit = Edit(hunk, self._source)
        return all(self._may_run(edit.file, hunk.start, line, opened, set()) for line in edit.changed_lines)

    def _may_run(self, file: SourceFile, number: int, line: str, opened: set[str], seen: set[str]) -> bool:
        """Whether a line may have run. It cannot have if all the code that refers to it is in files never opened."""
        scope = file.scope(number, line)
        is_under_main = any("__main__" in outer for outer in scope)
        if file.path not in opened or (is_under_main and not self._is_started(file, opened)):
            return False
        name = _enclosing_name(file, line, scope)
        if name is None or (name in self._entry_points and opened is self._read_by_run):
            return True
        if name in seen:
            return False
        seen.add(name)
        uses = [
            (other, index + 1, text)
            for other, index in self._source.places.get(name, ())
            if other.role == "code" and not _IMPORT.match(text := other.lines[index]) and not _defines(text, name)
        ]
        return not uses or any(self._may_run(*use, opened, seen) for use in uses)

    def _is_started(self, file: SourceFile, opened: set[str]) -> bool:
        """Whether the file may have run as a program: the command names it, or it was opened but not imported."""
        stem, settings, is_run = PurePosixPath(file.path).stem, self._runner.settings, opened is self._read_by_run
        lines = (other.lines[index] for other, index in self._source.places.get(stem, ()) if other.path in opened)
        is_imported = (is_run and stem in self._entry_points) or any(map(_IMPORT.match, lines))
        return not is_imported or stem in NAME.findall((settings.run if is_run else settings.setup) or "")


def _enclosing_name(file: SourceFile, line: str, scope: list[str]) -> str | None:
    """The name through which other code reaches a line: the function that it lies in, or the setting that it sets."""
    for match in filter(None, map(DEFINITION.search, [line, *scope])):
        if not match[0].startswith("class"):
            return None if match[1].startswith("__") else match[1]  # Python calls special methods without naming them.
    is_argument = file.role == "code" and any(above.rstrip().endswith("(") for above in scope)
    assigned = ASSIGNMENT.match(line)
    return assigned[1] if assigned and not is_argument else None


def _defines(line: str, name: str) -> bool:
    """Whether the line defines the name. `size = config["size"]` counts as a definition and not as a use."""
    match = DEFINITION.search(line) or (ASSIGNMENT.match(line) if not line.rstrip().endswith((",", ")")) else None)
    return bool(match and match[1] == name)
