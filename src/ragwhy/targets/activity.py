"""Collects what the app's Python processes report through `child.sitecustomize`: files read and packages seen."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from ragwhy.change import pins
from ragwhy.core import dotenv
from ragwhy.core.errors import TargetError
from ragwhy.core.run import Surroundings
from ragwhy.core.secrets import is_opaque, is_secret
from ragwhy.targets.child import sitecustomize as hook
from ragwhy.targets.process import Place

_HOOK_FOLDER = str(Path(hook.__file__).parent)


def with_hook(command: str) -> str:
    """Add the hook to any PYTHONPATH that a shell command sets, since that replaces the inherited one."""
    return re.sub(r"\bPYTHONPATH=", lambda start: f"{start[0]}{_HOOK_FOLDER}{os.pathsep}", command)


@dataclass
class Activity:
    """What one setup or one run did. Files are named by their original paths, not by those in the copy."""

    read: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)  # This includes deleted files.
    import_path: list[str] = field(default_factory=list)


@contextmanager
def observed(place: Place) -> Iterator[Activity]:
    """Load the hook in processes that start within the block. The activity is complete after the block."""
    file, activity, environment = place.scratch / "reports", Activity(), place.environment
    file.write_bytes(b"")
    path = os.pathsep.join(filter(None, [_HOOK_FOLDER, environment.get("PYTHONPATH")]))
    place.environment = environment | {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1", hook.REPORTS: str(file)}
    try:
        yield activity
    finally:
        place.environment = environment
        reports = defaultdict(list)
        for kind, _, value in (report.partition(" ") for report in os.fsdecode(file.read_bytes()).split("\0")):
            reports[kind].append(value)
        activity.read.update(reports["read"])
        activity.import_path = list(dict.fromkeys(reports["packages"]))
        # The app may have caught the hook's PermissionError, so the refused write is reported here too.
        if refused := reports["refused"]:
            raise TargetError(
                f"The app tried to change {refused[0]}, which is yours and not its copy's. Name it by a path in the "
                f"app's settings, so that it is copied, or allow the write with --share {refused[0]}"
            )


def surroundings(folder: Path, activity: Activity) -> Surroundings:
    """The non-secret dotenv values and the package versions of an app that has just run in this folder."""
    root = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
    variables = {
        f"{name} in {file.name}": value
        for file in reversed(dotenv.files_around(folder))
        for name, value in dotenv.read(file).items()
        if file.is_relative_to(root) and not is_secret(name, value) and not is_opaque(value)
    }
    installed = [each.stem.split("-") for entry in activity.import_path for each in Path(entry).glob("*-*.dist-info")]
    packages = {pins.normal_name(name): version for name, version, *_ in reversed(installed)}
    with suppress(OSError):
        packages |= pins.versions((folder / "node_modules/.package-lock.json").read_text(encoding="utf-8"))
    return Surroundings(variables, packages)
