"""A project's first config and CI jobs. No file that exists is changed."""

import json
import os
import re
import shlex
from contextlib import suppress
from functools import partial
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from ragwhy.core.errors import SettingsError
from ragwhy.core.files import check_writable, write_atomically
from ragwhy.core.secrets import redact
from ragwhy.core.settings import config_path, resolve

UNKNOWN_SOURCE = "OWNER/ragwhy@REF"
_GITLAB_JOBS = ".gitlab/ragwhy.yml"
JOBS = {
    # The nightly job has its own workflow: starting it by hand would skip the gate, which GitHub counts as a pass.
    "github": {".github/workflows/ragwhy.yml": "github.yml", ".github/workflows/ragwhy-nightly.yml": "nightly.yml"},
    "gitlab": {_GITLAB_JOBS: "gitlab.yml"},
}
_GOLDEN_SETS = ("golden.jsonl", "eval/golden.jsonl", "questions.txt", "eval/questions.txt")
_SOURCE = re.compile(r"[\w.-]+/[\w.-]+@[\w./-]+")
_INSTALLS = re.compile(r"\b(?:install|venv|uv (?:sync|run)|npm ci)\b")
_BARE_PYTHON = re.compile(r"(^|&& *)python3?(?= )")
_VENV_PYTHON = ".venv/bin/python"
_string = partial(json.dumps, ensure_ascii=False)  # JSON's quoting is also valid in TOML and YAML.


class Plan(NamedTuple):
    written: list[str]
    kept: list[str]
    steps: list[str]  # What the user still has to do.


def start(
    golden: str | None, target: str | None, run: str | None, setup: str | None, ci: str | None, source: str | None
) -> Plan:
    here, existing, settings = Path.cwd(), config_path(), resolve({})
    root = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
    ci = ci or ("gitlab" if (root / ".gitlab-ci.yml").exists() else "github")
    _check(target, run, setup, ci, source)
    golden = _relative(here, golden or settings.golden or next(filter(os.path.isfile, _GOLDEN_SETS), _GOLDEN_SETS[0]))
    if not (here / golden).resolve().is_relative_to(root):
        raise SettingsError(f"{golden} is outside {root}, so the CI job could not read it. Move it there.")
    if setup or not settings.setup:
        setup, run = _with_install(here, setup, run or (None if target else settings.run))
    app = {"target": target, "run": run, "setup": setup}
    config = existing or here / "ragwhy.toml"  # A new file would hide a config in pyproject.toml or a folder above.
    values = app | {
        "golden": golden,
        "has_golden": Path(golden).is_file(),
        "config": _relative(here, config),
        "nearer_configs": _nearer_configs(here, config),
        "python": _python_version(here),
        "folder": _relative(root, here),
        "tools": re.findall(r"\b(?:uv|npm)\b", f"{setup or settings.setup} {run or settings.run}"),
        "source": source or _installed_from() or UNKNOWN_SOURCE,
    }
    files = {config: "config.toml"} | {root / path: template for path, template in JOBS[ci].items()}
    new = {path: _render(template, values) for path, template in files.items() if not os.path.lexists(path)}
    for path in new:
        check_writable(path)
    for path, text in new.items():
        write_atomically(path, text.encode())

    jobs = " and ".join(_relative(here, path) for path in new if path != config)
    has_app = target or run or settings.target or settings.run
    unsaved = "; ".join(f"{key} = {_string(v)}" for key, v in app.items() if v and v != getattr(settings, key))
    steps = {
        f"Draft a golden set: ragwhy golden FOLDER --model MODEL -o {shlex.quote(golden)}": not values["has_golden"],
        f"Name your app in {values['config']}, as target or run. The job starts it at two commits.": not has_app,
        f"In {values['config']}, set: {unsaved}": existing and unsaved,
        f"Check that setup in {values['config']} installs your app and builds any index that it keeps.": bool(new),
        f"In {jobs}, replace {UNKNOWN_SOURCE} by the repository and commit that you take ragwhy from.": jobs
        and values["source"] == UNKNOWN_SOURCE,
        f"Pass your app's keys to {jobs}.": jobs,
        f"Add to .gitlab-ci.yml: include: [{{ local: {_GITLAB_JOBS} }}]": jobs and ci == "gitlab",
        "Add a nightly pipeline schedule for your main branch.": jobs and ci == "gitlab",
        "Merge these files into your main branch. The job gates each request after that.": bool(new),
    }
    return Plan(
        [_relative(here, path) for path in new],
        [_relative(here, path) for path in files if path not in new],
        [step for step, applies in steps.items() if applies],
    )


def _check(target: str | None, run: str | None, setup: str | None, ci: str, source: str | None) -> None:
    if ci not in JOBS:
        raise SettingsError(f"--ci takes {' or '.join(JOBS)}.")
    if source and not _SOURCE.fullmatch(source):
        raise SettingsError(f"--source takes a repository on GitHub and a commit or tag, as {UNKNOWN_SOURCE}.")
    if target and run:
        raise SettingsError("Name the app once: --target or --run.")
    if target and ":" not in target:
        raise SettingsError("--target takes module:callable, such as app:ask.")
    if run and "{out}" not in run:
        raise SettingsError("--run needs {out}, the file that the command writes its run to.")
    for flag, command in (("--run", run), ("--setup", setup)):
        if command and redact(command) != command:
            raise SettingsError(
                f"{flag} seems to hold a credential, which would be committed. Read it from a variable."
            )


def _relative(folder: Path, path: Path | str) -> str:
    return Path(os.path.relpath(path, folder)).as_posix()


def _nearer_configs(here: Path, config: Path) -> list[str]:
    """The paths that are searched before this config, where a pull request could add settings that replace it."""
    places = [folder / name for folder in (here, *here.parents) for name in ("ragwhy.toml", "pyproject.toml")]
    return [_relative(here, place) for place in places[: places.index(config)]]


def _with_install(folder: Path, setup: str | None, run: str | None) -> tuple[str | None, str | None]:
    """The setup and run commands. If the setup installs nothing, a guessed install command is put before it."""
    if setup and _INSTALLS.search(setup):
        return setup, run
    python = _python_installer(folder)
    if python:
        setup, run = (command and _BARE_PYTHON.sub(rf"\1{_VENV_PYTHON}", command) for command in (setup, run))
    node = "npm ci" if (folder / "package-lock.json").is_file() else None
    return " && ".join(filter(None, [python, node, setup])) or None, run


def _python_installer(folder: Path) -> str | None:
    # The script .venv/bin/pip is avoided because, in a copied environment, it still installs into the original.
    pip = f"python3 -m venv .venv && {_VENV_PYTHON} -m pip install -q"
    if (folder / "uv.lock").is_file():
        return "uv sync --frozen"
    if (folder / "requirements.txt").is_file():
        return f"{pip} -r requirements.txt"
    with suppress(OSError):
        if b"[project]" in (folder / "pyproject.toml").read_bytes():
            return f"{pip} -e ."
    return None


def _python_version(folder: Path) -> str:
    """The version that the app uses, since old pinned packages seldom install on a new Python."""
    for name in (".python-version", ".venv/pyvenv.cfg", "venv/pyvenv.cfg"):
        with suppress(OSError):
            if version := re.search(r"(?m)^(?:version\w* = )?(3\.\d+)", (folder / name).read_text(encoding="utf-8")):
                return version[1]
    return "3.13"


def _installed_from() -> str | None:
    """The repository and commit, which pip records for an install from git (PEP 610)."""
    with suppress(PackageNotFoundError, KeyError, ValueError):
        origin = json.loads(distribution("ragwhy").read_text("direct_url.json") or "{}")
        if repository := re.search(r"[/@]github\.com/([\w.-]+/[\w.-]+?)(?:\.git)?/?$", origin["url"]):
            return f"{repository[1]}@{origin['vcs_info']['commit_id']}"
    return None


def _render(template: str, values: dict[str, Any]) -> str:
    templates = Environment(
        loader=PackageLoader("ragwhy.api"), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    templates.filters["string"] = _string
    templates.filters["shell"] = shlex.quote
    return templates.get_template(f"{template}.jinja").render(values)
