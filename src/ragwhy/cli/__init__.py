"""The command line: parse, call the API, print."""

import atexit
import gc
import io
import os
import sys
import traceback
from contextlib import suppress
from typing import Any, TextIO


def main() -> None:
    # Piping into `head` must change neither the reports nor the exit code, and nor must any failure on stderr.
    # A full disk on stdout remains an error, since the result is lost.
    sys.stdout, sys.stderr = _tolerant(sys.stdout, BrokenPipeError), _tolerant(sys.stderr, OSError)
    gc.set_threshold(200_000, 30)  # Imports and rows make many objects and few cycles.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # Otherwise NumPy's idle threads spin for 0.1 s.
    code = 2

    @atexit.register  # The first handler to be registered runs last, so every library still cleans up.
    def exit_at_once() -> None:
        """Skip freeing every object one by one, which takes a twentieth of a small comparison's time."""
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)

    try:
        from ragwhy.cli.app import app

        app(prog_name="ragwhy")
    except SystemExit as stop:
        code = int(stop.code) if stop.code in (0, 1) else 2
    except KeyboardInterrupt:
        pass
    except Exception:  # On a broken dependency, for example, Python would exit 1, which here means a regression.
        with suppress(OSError):  # The terminal may have closed.
            traceback.print_exc()
    sys.exit(code)


class _TolerantFile(io.FileIO):
    """Discards output after a failed write. Otherwise Python's last flush would fail too, and change the exit code."""

    def __init__(self, descriptor: int, harmless: type[OSError]) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self._harmless, self._failed = harmless, False

    def write(self, data: Any, /) -> int:
        if not self._failed:
            try:
                return super().write(data)
            except OSError as error:
                self._failed = True
                if not isinstance(error, self._harmless):
                    raise
        return memoryview(data).nbytes


def _tolerant(stream: TextIO | None, harmless: type[OSError]) -> TextIO:
    """A replacement for the stream that discards further output after a `harmless` error, instead of raising."""
    if stream is None:  # It was closed before the program started, as `>&-` does.
        return open(os.devnull, "w", encoding="utf-8")  # noqa: PTH123
    if stream.isatty():
        return stream
    buffer = io.BufferedWriter(_TolerantFile(stream.fileno(), harmless))
    return io.TextIOWrapper(buffer, stream.encoding, stream.errors, line_buffering=True)
