"""Starts the app's processes, and makes sure that they end after a timeout, a signal, or the death of ragwhy."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, TypeAlias

from ragwhy.core.errors import TargetError
from ragwhy.core.secrets import redact

_DELETING_THREADS = 16
_GRACE_SECONDS = 1.0  # A command has this long to clean up between SIGTERM and SIGKILL.
# Far more output is read and masked than is shown, so that a secret is never cut in half before it is masked.
_TAIL_BYTES, _TAIL_LINES, _TAIL_CHARACTERS = 2**16, 20, 3000

Process: TypeAlias = "subprocess.Popen[bytes]"


class Crashed(TargetError):
    """The app failed, hung, or gave no run."""


@dataclass
class Place:
    """Where the app runs. `rewrite_paths` replaces the paths in a text with those of the copy, if there is one."""

    folder: Path
    environment: dict[str, str]
    scratch: Path
    rewrite_paths: Callable[[str], str] = str
    stopped: bool = False
    _running: set[Process] = field(default_factory=set)

    @contextmanager
    def started(self, command: Sequence[str] | str, **streams: Any) -> Iterator[Process]:
        """A process that is ended, with its children, when the block is left. A string is given to the shell."""
        if self.stopped:
            raise Crashed("The app was stopped.")
        shell = isinstance(command, str)
        process = subprocess.Popen(
            command, shell=shell, cwd=self.folder, env=self.environment, start_new_session=True, **streams
        )
        self._running.add(process)
        try:
            with if_killed('kill -s KILL -- "-$1"', str(process.pid)):
                yield process
        finally:
            end(process)
            self._running.discard(process)

    def execute(self, command: str, name: str, limit: float) -> None:
        """Run a shell command to its end, and show its last output only if it fails."""
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            try:
                with self.started(command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr) as process:
                    if not (status := process.wait(limit)):
                        return
                problem = "was stopped" if self.stopped else f"failed with exit status {status}"
            except subprocess.TimeoutExpired:
                problem = f"was ended after {limit:g} s (--run-timeout)"
            output = self._tail(stderr) or self._tail(stdout)
        raise Crashed(f"`{name}` {problem}" + (f":\n{output}" if output else "."))

    def stop(self) -> None:
        """End the running processes and refuse to start more. Another thread may call this."""
        self.stopped = True
        for process in self._running.copy():
            end(process)

    def _tail(self, stream: IO[bytes]) -> str:
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - _TAIL_BYTES))
        text = stream.read().decode(errors="replace").replace(f"{self.folder}{os.sep}", "")
        return "\n".join(redact(text).strip().splitlines()[-_TAIL_LINES:])[-_TAIL_CHARACTERS:]


def end(process: Process) -> None:
    if sys.platform == "win32":
        if process.poll() is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False)
        return
    try:
        with suppress(OSError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(_GRACE_SECONDS)
    finally:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder that is deleted even after a kill, once the processes that use it have been ended."""
    with (
        tempfile.TemporaryDirectory(prefix="ragwhy-", ignore_cleanup_errors=True) as name,
        if_killed('sleep 1; rm -rf -- "$1"', name),
    ):
        try:
            yield Path(name).resolve()
        finally:
            _delete_files(name)


def _delete_files(top: str) -> None:
    """Deleting a file mostly waits for the disk, so threads empty a large copy much sooner than `rmtree` does."""
    if sys.platform == "win32":  # There `os.walk` follows junctions, which may lead to the user's files.
        return

    def delete(folder: str, names: list[str]) -> None:
        for name in names:
            with suppress(OSError):
                Path(folder, name).unlink()

    with ThreadPoolExecutor(_DELETING_THREADS) as pool:
        for folder, _, names in os.walk(top):
            pool.submit(delete, folder, names)


@contextmanager
def if_killed(script: str, argument: str) -> Iterator[None]:
    """Run a shell script if ragwhy dies within the block. A waiting shell detects that when its stdin pipe closes."""
    if sys.platform == "win32":
        yield
        return
    words, quiet = ["/bin/sh", "-c", f"read _; {script}", "sh", argument], subprocess.DEVNULL
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True) as watcher:
        try:
            yield
        finally:
            watcher.kill()
