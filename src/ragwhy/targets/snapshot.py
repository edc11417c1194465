"""Lists the files of the checkout, and those outside it that the app names, and hashes their state."""

import hashlib
import os
import re
import stat
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from ragwhy.change.hunks import GitChange
from ragwhy.change.patch import File
from ragwhy.change.repository import fields, git
from ragwhy.change.roles import role_of
from ragwhy.core import dotenv
from ragwhy.core.errors import RagwhyError, TargetError
from ragwhy.core.secrets import public, remember_variable
from ragwhy.core.settings import Settings
from ragwhy.targets import places

LARGEST_SOURCE = 2**20  # A larger file is data, and is not searched for paths.
LIBRARIES = re.compile(r"[/\\](?:site-packages|node_modules)(?:[/\\]|$)")
_MOST_LIBRARY_BYTES = 100 * 2**20  # Copying this much takes about a second. Larger folders are not copied.
_MOST_OUTSIDE_BYTES = 10 * 2**30
_EDITABLE_INSTALL = re.compile(r"\.(?:pth|egg-link)$|editable.*\.py$")
_PACKAGE_GLOBS = ("lib/*/site-packages/*", "Lib/site-packages/*")
_DATA_VARIABLE = re.compile(r"(?i)index|stor|data|db|dir|path|file|folder|root|ur[il]")
LOGS_AND_CACHES = re.compile(r"_cache/|\.log$|/logs?/|/investigation-[^/]*\.json$|/traces/\.gitignore$|/\.DS_Store$")


class Snapshot:
    def __init__(self, change: GitChange, settings: Settings, programs: Iterable[str], leave_out: Collection[Path]):
        """`programs` are the commands and interpreters that will be started."""
        self.root, self._leave_out = change.root.resolve(), {str(path.resolve()) for path in leave_out}
        self.shared = [Path(path).expanduser().resolve() for path in settings.share]
        self.in_git = {str(self.root / name): name for name in change.files()}
        self.places: list[Path] = []  # The checkout, and each path outside it that is copied too.
        self.files: dict[str, os.stat_result] = {}  # A folder comes before its content.
        self.sources: dict[str, str] = {}  # The text of each file that may name a path or a variable.
        self.borrowed: dict[str, list[str]] = {}  # Each site-packages that is too large to copy, and its entries.
        self._outside_bytes, self._has_setup = 0, bool(settings.setup)
        self._add(self.root)
        texts = self._texts(change, programs)
        self.code = "\n".join(text for _, text in texts)
        named = set(places.named_in(texts + _data_variables(self.code), self.root))
        for path in (*sorted(named), *dotenv.files_around(self.root.parent)):
            self._add_outside(path)
        self._digests = {self.in_git.get(path, path): self._file_digest(path) for path in self.files}
        self._variable_names = set(re.findall(r"\b[A-Z][A-Z\d_]{2,}", self.code))

    def _texts(self, change: GitChange, programs: Iterable[str]) -> list[tuple[Path, str]]:
        """(folder, text) pairs for the app's code and settings, before and after the change, and for its commands."""
        texts = [
            (Path(path).parent, text)
            for path, text in self.sources.items()
            if not (self.is_installed(path) or path.endswith(dotenv.SAMPLES))
        ]
        hunks = (hunk for hunk in change.hunks if is_source(hunk.file))
        texts += [((self.root / hunk.file).parent, "\n".join(hunk.removed)) for hunk in hunks]
        return texts + [(Path.cwd(), program) for program in programs]

    def is_installed(self, path: str) -> bool:
        """Whether the file belongs to a library or a virtual environment."""
        return bool(LIBRARIES.search(path) or places.environment_of(Path(path).parent))

    def is_state(self, path: str) -> bool:
        """Whether the file may be generated data, such as an index. Files in git, under --share, in installed packages,
        and dotenv files are not.
        """
        if path not in self.files or path in self.in_git or not stat.S_ISREG(self.files[path].st_mode):
            return False
        is_shared = any(map(Path(path).is_relative_to, self.shared))
        return not (is_shared or self.is_installed(path) or dotenv.is_dotenv(Path(path).name))

    def place_of(self, path: Path) -> Path | None:
        return next((place for place in self.places if path.is_relative_to(place)), None)

    def digest(self, changed: Mapping[str, File | None]) -> str:
        """A hash of every file, with `changed` in place of the head's, and of the variables that the app names."""
        digests = self._digests | {name: file and _digest(file.content) for name, file in changed.items()}
        variables = {name: os.environ[name] for name in sorted(self._variable_names.intersection(os.environ))}
        return _digest(ascii([sorted(item for item in digests.items() if item[1]), self.borrowed, public(variables)]))

    def _file_digest(self, path: str) -> str | None:
        """Files in git are hashed, since their times differ in each clone. For others, size and time are enough."""
        status = self.files[path]
        if stat.S_ISDIR(status.st_mode) or (path not in self.in_git and LOGS_AND_CACHES.search(path)):
            return None
        if dotenv.is_dotenv(Path(path).name):
            return ascii(public(dotenv.read(Path(path))))  # A new API key does not change the answers.
        if path in self.in_git and stat.S_ISREG(status.st_mode):
            with suppress(OSError), Path(path).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        return f"{status.st_size} {0 if stat.S_ISLNK(status.st_mode) else status.st_mtime_ns}"

    def _add_outside(self, path: Path) -> None:
        real = Path(os.path.realpath(path))
        if self.place_of(path) or any(real.is_relative_to(shared) for shared in self.shared):
            return
        if environment := places.environment_of(path):
            # An environment needs a copy only if setup may install into it, or if it imports from the checkout.
            installs = (
                file
                for pattern in _PACKAGE_GLOBS
                for file in environment.glob(pattern)
                if _EDITABLE_INSTALL.search(file.name)
            )
            if self._has_setup or any(os.fsencode(self.root) in file.read_bytes() for file in installs):
                self._add(environment)
        elif places.is_users_data(real, self.root):
            self._add(path)

    def _add(self, place: Path) -> None:
        self.places.append(place)
        self._list(str(place), os.lstat(place), place)

    def _list(self, path: str, status: os.stat_result, place: Path) -> None:
        self.files[path] = status
        if stat.S_ISLNK(status.st_mode):
            self._add_outside(Path(os.path.realpath(path)))
        elif stat.S_ISDIR(status.st_mode):
            with suppress(PermissionError, FileNotFoundError):  # The app could not read it in the checkout either.
                for entry in self._entries(path):
                    self._list(entry.path, entry.stat(follow_symlinks=False), place)
        elif status.st_size < LARGEST_SOURCE and self._may_name_paths(path):
            with suppress(OSError):
                if b"\0" not in (content := Path(path).read_bytes()):
                    self.sources[path] = content.decode(errors="surrogateescape")
            for name, value in dotenv.read(Path(path)).items() if dotenv.is_dotenv(Path(path).name) else ():
                remember_variable(name, value)
        self._outside_bytes += status.st_size * (place != self.root)
        if self._outside_bytes > _MOST_OUTSIDE_BYTES:
            raise TargetError(
                f"The app names {place}, which lies outside the checkout and is too large to copy. If no run writes "
                f"to it, pass --share {place}"
            )

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        skipped = (".git",) if LIBRARIES.search(folder) else (".git", ".ragwhy", "__pycache__")
        entries = [e for e in os.scandir(folder) if e.name not in skipped and e.path not in self._leave_out]
        if folder.endswith("site-packages") and _is_large(folder):
            self.borrowed[folder] = sorted(entry.name for entry in entries if entry.name != "__pycache__")
            return [entry for entry in entries if _EDITABLE_INSTALL.search(entry.name)]
        return [entry for entry in entries if entry.is_symlink() or entry.is_dir() or entry.is_file()]

    def _may_name_paths(self, path: str) -> bool:
        if LIBRARIES.search(path):
            return bool(_EDITABLE_INSTALL.search(path))
        if path in self.in_git:
            return is_source(self.in_git[path])
        return dotenv.is_dotenv(Path(path).name) or self.is_installed(path) or is_source(f"_/{Path(path).name}")


def _data_variables(code: str) -> list[tuple[Path, str]]:
    """The values of the environment variables that the code names and that may be paths to data."""
    words = set(re.findall(r"\w{3,}", code.upper()))  # A settings class reads INDEX_DIR for its field index_dir.
    values = (value for name, value in os.environ.items() if name.upper() in words and _DATA_VARIABLE.search(name))
    # A list of folders, such as PATH, does not name data.
    return [(Path.cwd(), value) for value in values if os.pathsep not in value.replace(":///", "")]


def digest_in_place(code: Iterable[Path]) -> str:
    """A hash of the code and settings of an app that runs without a copy. It omits data, which the app may write."""
    state = b""
    with suppress(RagwhyError):
        state = git(Path(), "rev-parse", "HEAD") + git(Path(), "diff-index", "-p", "HEAD", "--")
    sources = [file for file in _files_here() if role_of(file.as_posix()) in ("code", "prompt")]
    texts = [file.read_bytes() for file in sorted({*sources, *code})]
    return _digest(ascii([state, texts, [public(dotenv.read(file)) for file in dotenv.files_around(Path.cwd())]]))


def code_in_place() -> str:
    """The text of all code and config files, for an app that runs without a copy."""
    return "\n".join(file.read_text(errors="replace") for file in _files_here() if is_source(file.as_posix()))


def _files_here() -> list[Path]:
    try:
        files = list(map(Path, fields(git(Path(), "ls-files", "-z", "-c", "-o", "--exclude-standard", ":/"))))
    except RagwhyError:
        files = [*Path().glob("*"), *Path().glob("[!.]*/*"), *Path().glob("src/*/*")]
    return [
        file for file in files if os.access(file, os.R_OK) and file.is_file() and file.stat().st_size < LARGEST_SOURCE
    ]


def _digest(content: bytes | str) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def is_source(name: str) -> bool:
    return role_of(name) in ("code", "config") or name.lower().endswith("makefile")


def _is_large(folder: str) -> bool:
    size = 0
    for parent, _, names in os.walk(folder):
        size += sum(os.lstat(f"{parent}{os.sep}{name}").st_size for name in names)
        if size > _MOST_LIBRARY_BYTES:
            return True
    return False
