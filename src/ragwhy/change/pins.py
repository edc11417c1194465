"""The packages and versions that a lock file or a list of requirements names."""

import re
from collections.abc import Mapping, Sequence

from packaging.requirements import InvalidRequirement, Requirement

_LOCK = re.compile(r"(?i)(?:[.-]lock(?:\.(?:json|ya?ml))?|(?:^|/)(?:pylock[^/]*\.toml|go\.sum))$")
# The name stands above its version, as in uv.lock, poetry.lock, Cargo.lock, package-lock.json and yarn.lock.
_ENTRY = re.compile(
    r"""(?mx)^(?:name\ =\ "([^"]+)" | \ *"(?:[^"]*node_modules/)?([^"]+)":\ \{ | "?(@?[^@\s"]+)@.*:)\r?\n
    (?:\ +"(?!version")[^{}]*?\n)?? \ *"?version"?\ ?[=:]?\ "?=*([^"\s]+)"""
)
# Both stand on one line, as in requirements.txt, pyproject.toml, package.json, pnpm-lock.yaml and go.sum.
_PIN = re.compile(r"""(?<![\w@/.-])(@?[\w/.-]+)(?:\[[\w,]*\])?["' ]*[=~>:^@ ]["'=~>^v ]*(\d+\.[\w.]*\w|\d+\b)""")
_TOOLS = "black|coverage|isort|mypy|pylint|pyright|pytest|ragwhy|ruff"
_TOOL_TABLE = re.compile(rf"(?ms)^\[+tool\.(?:{_TOOLS})\b.*?(?=^\[|\Z)")
_ABOUT_ITSELF = re.compile(r'(?m)^ {0,2}"?(?:version|description)"? ?[=:] .*')


def for_installer(lines: Sequence[str], above: Sequence[str]) -> list[str]:
    """The words in these manifest lines that can affect what is installed. `above` holds the file's earlier lines."""
    table = next((line for line in reversed(above) if line.startswith("[")), "")
    text = _TOOL_TABLE.sub("", "\n".join([table, *(line for line in lines if not line.lstrip().startswith("#"))]))
    return (text if "dependencies" in text else _ABOUT_ITSELF.sub("", text)).split()


def is_lock(path: str, text: str) -> bool:
    return bool(_LOCK.search(path)) or (path.endswith(".txt") and "--hash=sha" in text)


def versions(text: str) -> dict[str, str]:
    return dict(_pinned(text))


def _pinned(text: str) -> list[tuple[str, str]]:
    """A lock file may hold one package at several versions."""
    entries = [("".join(names), version) for *names, version in _ENTRY.findall(text)]
    pins = entries or _PIN.findall(re.sub(r"--hash=\S+|#.*", "", text))
    return [(normal_name(name), version) for name, version in pins]


def normal_name(name: str) -> str:
    """Python's package names ignore case, and treat "-", "_" and "." as the same."""
    return re.sub(r"[_.-]+", "-", name).lower()


def changed(old_text: str, new_text: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A lock file's edit as the lines that a person would write: those removed, and those added."""
    old, new = set(_pinned(old_text)), set(_pinned(new_text))
    return tuple(map(" ".join, sorted(old - new))), tuple(map(" ".join, sorted(new - old)))


def narrows_around(removed: Sequence[str], added: Sequence[str], installed: Mapping[str, str]) -> bool:
    """Whether the edit only adds version bounds that the installed packages meet, so that it installs nothing new."""
    try:
        old, new = ([Requirement(line.strip(' ",')) for line in lines if line.strip()] for lines in (removed, added))
    except InvalidRequirement:
        return False
    had_ceiling = any(clause.operator[0] != ">" for each in old for clause in each.specifier)
    are_met = all((version := installed.get(normal_name(each.name))) and version in each.specifier for each in new)
    return are_met and not had_ceiling and {each.name for each in old} <= {each.name for each in new}
