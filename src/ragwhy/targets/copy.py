"""A private copy of the checkout, in which the app runs. Restoring it rewrites only the files that differ.

The copy of /any/path is at MIRROR/any/path, so relative paths and links between the copied folders still work.
"""

import os
import shutil
import stat
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from ragwhy.change.patch import File
from ragwhy.change.repository import GitFailed, git, git_word
from ragwhy.core import dotenv
from ragwhy.core.errors import TargetError
from ragwhy.core.progress import tracked
from ragwhy.targets.activity import Activity
from ragwhy.targets.places import PathRewriter
from ragwhy.targets.snapshot import LIBRARIES, LOGS_AND_CACHES, Snapshot, is_source

# This file lets the copy import from a site-packages folder that is too large to copy. Its name sorts first, since
# other .pth files may import from that folder.
_LINK_TO_LIBRARIES = "!borrowed.pth"


class Copy:
    def __init__(self, snapshot: Snapshot, mirror: Path, commit: str) -> None:
        self.snapshot, self.mirror = snapshot, str(mirror)
        self.root = self.of(snapshot.root)
        self.left_out: set[str] = set()  # Files that are not copied, so that each run has to rebuild them.
        self.rewrite_dotenv: Callable[[str], str] = str
        self._states: dict[str, tuple[int, ...]] = {}  # The state of each file just after it was copied.
        places = {str(place): str(self.of(place)) for place in snapshot.places}
        home, shell_folder = str(Path.home()), Path(os.environ.get("PWD", snapshot.root))
        places |= {f"~{name[len(home) :]}": copy for name, copy in places.items() if name.startswith(home + os.sep)}
        # The shell may know the checkout by a path that passes through a symbolic link.
        places |= {
            str(path): str(self.root)
            for path in (shell_folder, *shell_folder.parents)
            if path.resolve() == snapshot.root
        }
        # If the temporary folder is inside the checkout, its path is not rewritten, since it holds the copy.
        temporary = (path for path in (mirror.parent, mirror.parent.parent) if snapshot.root in path.parents)
        self.rewrite_paths = PathRewriter(places | {str(path): str(path) for path in temporary})
        self.root.mkdir(parents=True)
        for path in (path for path in snapshot.shared if not snapshot.place_of(path)):
            self.of(path).parent.mkdir(parents=True, exist_ok=True)
            self.of(path).symlink_to(path)
        self._add_repository(commit)
        self.lay_out({})

    def of(self, path: Path | str) -> Path:
        """Where the copy of this path is."""
        return Path(self.mirror + os.path.splitdrive(path)[1])

    def lay_out(self, files: Mapping[str, File | None], keep: Collection[str] = ()) -> None:
        """Restore every path except those in `keep`. Then write these `files`, or delete those that are None."""
        kept = {*keep, *(str(folder) for path in keep for folder in Path(path).parents)}
        intact = set(self._scan(lambda path, status: path in kept or self._is_intact(path, status)))
        replaced = {str(self.snapshot.root / name) for name in files}
        skipped = intact.union(keep, self.left_out, replaced)
        for path in tracked("Copying files", [path for path in self.snapshot.files if path not in skipped]):
            with suppress(PermissionError):
                self._copy(path)
        for name, file in sorted(files.items(), key=lambda item: item[1] is not None):  # Deletions come first.
            self._put(name, file)
        for dotenv_file in (self.of(path) for path in self.snapshot.sources if dotenv.is_dotenv(Path(path).name)):
            with suppress(FileNotFoundError):
                text = dotenv_file.read_bytes().decode(errors="surrogateescape")
                if (rewritten := self.rewrite_dotenv(text)) != text:
                    dotenv_file.write_bytes(rewritten.encode(errors="surrogateescape"))

    @contextmanager
    def watched(self, activity: Activity, libraries: bool) -> Iterator[None]:
        """Record the files that are read and written within the block. Installed packages are scanned only if
        `libraries`.

        A read updates a file's access time if that time is older than the last write. So setting it to zero beforehand
        reveals the reads of a program in any language.
        """
        before = self._scan(libraries=libraries)
        files = [path for path, status in before.items() if stat.S_ISREG(status.st_mode) and not LIBRARIES.search(path)]
        for path in files:
            if before[path].st_atime_ns:
                os.utime(self.of(path), ns=(0, before[path].st_mtime_ns))
        yield
        after = self._scan(libraries=libraries)
        activity.read.update(path for path in files if path in after and after[path].st_atime_ns)
        activity.written.update(before.keys() ^ after.keys())
        activity.written.update(path for path in before.keys() & after if _state(before[path]) != _state(after[path]))

    def was_extended(self, path: str) -> bool:
        """Whether the app appended to the copy of this file, judging by the original's last 4 KiB."""
        with suppress(OSError), Path(path).open("rb") as old, self.of(path).open("rb") as new:
            new.seek(old.seek(max(0, self.snapshot.files[path].st_size - 4096)))
            return new.read(len(end := old.read(4096))) == end and bool(end and new.read(1))
        return False

    def _is_intact(self, path: str, status: os.stat_result) -> bool:
        return self._states.get(path) == _state(status) and path not in self.left_out

    def _scan(
        self, may_stay: Callable[[str, os.stat_result], bool] | None = None, libraries: bool = True
    ) -> dict[str, os.stat_result]:
        """The status of each file in the copy, by its original path. Files that `may_stay` rejects are deleted."""
        root, statuses = str(self.snapshot.root), {}
        queue = [(str(place), str(self.of(place))) for place in self.snapshot.places]
        for path, copy in queue:
            try:
                status = os.lstat(copy)
                if may_stay and path != root and not may_stay(path, status):
                    _remove(Path(copy))
                    continue
                statuses[path] = status
                if stat.S_ISDIR(status.st_mode) and (libraries or not LIBRARIES.search(path)):
                    names = (os.sep + name for name in os.listdir(copy) if name != ".git")  # noqa: PTH208
                    queue += ((path + name, copy + name) for name in names)
            except (FileNotFoundError, PermissionError):
                continue
        return statuses

    def _copy(self, path: str) -> None:
        source, target, status = Path(path), self.of(path), self.snapshot.files[path]
        target.parent.mkdir(parents=True, exist_ok=True)
        if stat.S_ISDIR(status.st_mode):
            target.mkdir(exist_ok=True)
            if path in self.snapshot.borrowed:
                link = target / _LINK_TO_LIBRARIES
                link.write_bytes(os.fsencode(f"{path}\nimport sys; sys.dont_write_bytecode = True\n"))
                self._states[path + os.sep + link.name] = _state(link.lstat())
        elif path in self.snapshot.sources:
            target.write_bytes(self.rewrite_paths(self.snapshot.sources[path]).encode(errors="surrogateescape"))
            target.chmod(stat.S_IMODE(status.st_mode))
        elif not os.path.lexists(source) or _state(source.lstat()) != _state(status):
            # A changed log or cache is skipped, since the user's own server may be running and writing to it.
            if path in self.snapshot.in_git or not LOGS_AND_CACHES.search(path):
                raise TargetError(
                    f"{path} has changed since ragwhy started, and the runs need it as it was. Run again."
                )
            return
        elif stat.S_ISLNK(status.st_mode):
            is_sibling = source.readlink().name == str(source.readlink())  # For example, python3 links to python.
            target.symlink_to(source.readlink() if is_sibling else self.rewrite_paths(os.path.realpath(source)))
        else:
            shutil.copy2(source, target)
        self._states[path] = _state(target.lstat())

    def _put(self, name: str, file: File | None) -> None:
        """Write or delete one file. A symlink on its path is replaced, since it may lead to the user's real files."""
        target, folders = self.root / name, [self.root / folder for folder in Path(name).parents[:-1]]
        for folder in (folder for folder in reversed(folders) if folder.is_symlink() or folder.is_file()):
            if file is None:
                return None
            folder.unlink()
        _remove(target)
        if file is None:
            with suppress(OSError):  # An empty folder would still import as a package.
                for folder in folders:
                    folder.rmdir()
            return None
        target.parent.mkdir(parents=True, exist_ok=True)
        text = file.content.decode(errors="surrogateescape")
        if stat.S_ISLNK(file.mode):
            return target.symlink_to(self.rewrite_paths(text))
        content = self.rewrite_paths(text).encode(errors="surrogateescape") if is_source(name) else file.content
        target.write_bytes(content)
        return target.chmod(stat.S_IMODE(file.mode))

    def _add_repository(self, commit: str) -> None:
        """Give the copy its own git repository, since apps ask git for their commit. Only git's objects are shared."""
        original = self.snapshot.root / git_word(self.snapshot.root, "rev-parse", "--git-common-dir")
        store = self.root / ".git"
        git(self.root, "init", "--quiet", "--template=")
        (store / "objects/info/alternates").write_bytes(os.fsencode(original / "objects"))
        (store / "HEAD").write_text(commit, encoding="ascii")
        if (original / "shallow").exists():
            shutil.copy(original / "shallow", store)
        with suppress(GitFailed):  # The checkout may use another hash format.
            git(self.root, "read-tree", "HEAD")
            # Otherwise an app that asks for `git status` would seem to have read every file.
            git(self.root, "update-index", "--assume-unchanged", "-z", "--stdin", feed=git(self.root, "ls-files", "-z"))


def _state(status: os.stat_result) -> tuple[int, ...]:
    """The parts of a file's status that change when it is written or replaced."""
    if stat.S_ISDIR(status.st_mode):
        return (status.st_mode,)
    return status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns


def _remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
        return
    path.chmod(stat.S_IRWXU)  # The app may have made it read-only.
    for child in path.iterdir():
        _remove(child)
    path.rmdir()
