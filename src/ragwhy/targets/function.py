"""A pipeline in Python. It runs in a child process, under the app's own interpreter."""

import asyncio
import json
import os
import shutil
import sys
from collections.abc import AsyncIterator, Mapping, Set
from concurrent.futures import Future, InvalidStateError
from contextlib import ExitStack, asynccontextmanager, suppress
from itertools import count
from pathlib import Path
from subprocess import PIPE, TimeoutExpired
from threading import Thread
from typing import Any

from ragwhy.core.conversation import HISTORY, messages
from ragwhy.core.errors import SettingsError
from ragwhy.core.secrets import SECRET_NAME, is_secret, redact
from ragwhy.core.settings import Settings
from ragwhy.targets.contract import CONCURRENCY, Ask, CallFailed, Refused, Transient
from ragwhy.targets.process import Crashed, Place, Process, end
from ragwhy.targets.replies import ATTRIBUTES

_EXIT_SECONDS = 5  # An app may flush its own traces as it exits.


class Function:
    def __init__(self, spec: str, settings: Settings, place: Place) -> None:
        module, _, name = spec.rpartition(":")
        if not module or not all(part.isidentifier() for part in name.split(".")):
            raise SettingsError(f"A target is written module:callable or path/file.py:callable, not '{spec}'.")
        self.name, self._settings, self._place = spec, settings, place
        self.takes_contexts, self.concurrency, self.defaults = False, 1, dict[str, Any]()

    @asynccontextmanager
    async def open(self, values: Mapping[str, Any], inputs: Set[str]) -> AsyncIterator[Ask]:
        """Start the child process and yield a function that calls it. `inputs` names the rows' extra inputs."""
        settings, python = self._settings, interpreter(self._settings, self._place)
        # A program that calls ragwhy in the app's environment, such as pytest, may have added to the import path.
        path = sys.path if Path(python).parent == Path(self._place.rewrite_paths(sys.executable)).parent else []
        description = {"spec": self.name, "values": dict(values), "inputs": sorted(inputs), "path": path}
        description = json.loads(self._place.rewrite_paths(json.dumps(description, default=str, ensure_ascii=False)))
        description |= {"set": [name for name in settings.set if name in values], "attributes": ATTRIBUTES}
        description |= {"timeout": settings.timeout, "threads": (settings.concurrency or 1) > 1}
        starting = asyncio.Lock()
        child: _Child

        async def started() -> _Child:
            try:
                running = self._place.started([python, "-um", "ragwhy_shim"], stdin=PIPE, stdout=PIPE, stderr=PIPE)
                new = _Child(stack.enter_context(running))
                stack.callback(new.close)
                loaded = await new.request(description, settings.run_timeout)
            except (OSError, CallFailed) as error:
                raise Crashed(f"Cannot load {self.name} under {python}: {error}") from None
            self.takes_contexts, self._is_async = loaded["takes_contexts"], loaded["is_async"]
            self.defaults = {name: value for name, value in loaded["defaults"].items() if not _is_key(name, value)}
            return new

        async def ask(question: str, contexts: list[str] | None, row_inputs: Mapping[str, Any]) -> tuple[Any, float]:
            nonlocal child
            async with starting:
                child = child if child.is_alive else await started()
            call = {"question": question, "contexts": contexts, "inputs": dict(row_inputs)}
            try:
                reply = await child.request(call | {"messages": messages(row_inputs.get(HISTORY))}, settings.timeout)
            except _TimedOut:
                if not (self._is_async or description["threads"]):
                    child.kill()  # The child's only thread is stuck in the call, and cannot be interrupted.
                raise
            return reply["reply"], reply["seconds"]

        with ExitStack() as stack:
            child = await started()
            # Synchronous code may not be thread-safe, so it runs one call at a time unless the user sets concurrency.
            self.concurrency = settings.concurrency or (CONCURRENCY if self._is_async else 1)
            yield ask


class _TimedOut(Transient):
    pass


class _Child:
    """One process that runs `child.ragwhy_shim`, and the requests that wait for its replies."""

    def __init__(self, process: Process) -> None:
        self._process, self.is_alive = process, True
        self._numbers, self._waiting = count(), dict[int, Future[dict[str, Any]]]()
        self._readers = [Thread(target=read, daemon=True) for read in (self._read_replies, self._forward_output)]
        for reader in self._readers:
            reader.start()

    async def request(self, message: dict[str, Any], limit: float) -> dict[str, Any]:
        assert self._process.stdin
        future = self._waiting[number := next(self._numbers)] = Future()
        with suppress(OSError):  # The reader reports a process that has ended.
            self._process.stdin.write(json.dumps(message | {"id": number}, default=str).encode() + b"\n")
            self._process.stdin.flush()
        try:
            reply = await asyncio.wait_for(asyncio.wrap_future(future), limit)
        except TimeoutError:
            raise _TimedOut(f"timed out after {limit:g} s") from None
        if "unusable" in reply:
            raise Crashed(reply["unusable"])
        if "error" in reply:
            status = reply.get("status") or 0
            is_transient = reply.get("transient") or status in (408, 429) or status >= 500
            kind = Transient if is_transient else Refused if status in (401, 403) else CallFailed
            raise kind(reply["error"].removesuffix(": "))
        return reply

    def kill(self) -> None:
        self.is_alive = False
        end(self._process)

    def close(self) -> None:
        assert self._process.stdin
        with suppress(OSError, TimeoutExpired):
            self._process.stdin.close()
            self._process.wait(0 if self._waiting else _EXIT_SECONDS)
            self._readers[1].join(1)

    def _read_replies(self) -> None:
        for line in self._process.stdout or ():
            if line.startswith(b'{"id": '):  # Python itself may print something before the shim starts.
                self._resolve(json.loads(line))
        self.is_alive = False
        for number in list(self._waiting):
            self._resolve({"id": number, "error": f"the process ended with status {self._process.wait()}"})

    def _resolve(self, reply: dict[str, Any]) -> None:
        with suppress(KeyError, InvalidStateError):  # The caller may have stopped waiting.
            self._waiting.pop(reply["id"]).set_result(reply)

    def _forward_output(self) -> None:
        for line in self._process.stderr or ():
            with suppress(OSError, ValueError):
                sys.stderr.write(redact(line.decode(errors="replace")))


def interpreter(settings: Settings, place: Place) -> str:
    """The first of: --python, the project's environment, the active one, and ragwhy's own.

    If ragwhy is installed as a tool, its own Python lacks the app's packages, so the one on PATH is used.
    """
    path, named = place.environment.get("PATH"), place.rewrite_paths(os.path.expanduser(settings.python or ""))  # noqa: PTH111
    if named:
        on_path = shutil.which(named, path=path) if Path(named).name == named else None
        if python := _python_in(place.folder / named) or on_path or shutil.which(place.folder / named):
            return str(python)
        raise SettingsError(f"--python {settings.python} is neither an interpreter nor a virtual environment.")
    upwards = [place.folder, *place.folder.parents]
    root = next((i for i, folder in enumerate(upwards) if (folder / ".git").exists()), 0)
    folders = [folder / name for folder in upwards[: root + 1] for name in (".venv", "venv")]
    folders += map(Path, filter(None, [place.environment.get("VIRTUAL_ENV")]))
    is_tool = any(Path(sys.prefix, marker).exists() for marker in ("uv-receipt.toml", "pipx_metadata.json"))
    fallback = is_tool and (shutil.which("python", path=path) or shutil.which("python3", path=path))
    return next(filter(None, map(_python_in, folders)), None) or fallback or place.rewrite_paths(sys.executable)


def _python_in(folder: Path) -> str | None:
    names = ("bin/python", "Scripts/python.exe", "python.exe")
    return next((str(folder / name) for name in names if (folder / name).is_file()), None)


def _is_key(name: str, default: Any) -> bool:
    """Whether a parameter is a credential, even if it has no value yet."""
    return is_secret(name, default) or bool(not default and SECRET_NAME.search(name))
