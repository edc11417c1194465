"""The recorded replies. A request is known only by its hash, so no header or key is stored."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from ragwhy.core.files import private_folder
from ragwhy.core.progress import log

_MOST_BYTES = 2**30  # This fits about 100,000 embeddings of 1,536 dimensions, plus a few thousand chat replies.
_KEPT_SECONDS = 30 * 24 * 3600  # OpenAI keeps a response this long, and a later request may refer to it.
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, alias TEXT, made REAL, format TEXT, body BLOB);
CREATE INDEX IF NOT EXISTS by_age ON replies (made);
CREATE TABLE IF NOT EXISTS models (alias TEXT PRIMARY KEY, model TEXT);
"""


class Recording(NamedTuple):
    format: str  # Its media type.
    body: bytes


class Store:
    """A SQLite file, or memory if there is no path. A failure only means more paid calls, so it never raises."""

    def __init__(self, path: Path | None) -> None:
        self._path, self._lock = path, Lock()
        self._connection: sqlite3.Connection | None = None

    def get(self, key: str) -> Recording | None:
        with self._opened() as database:
            query = "SELECT format, body FROM replies WHERE key = ? AND made > ?"
            row = database.execute(query, (key, time.time() - _KEPT_SECONDS)).fetchone()
            return Recording(*row) if row else None
        return None

    def put(self, alias: str, recordings: dict[str, Recording]) -> None:
        with self._opened() as database:
            rows = [(key, alias, time.time(), *recording) for key, recording in recordings.items()]
            database.executemany("INSERT OR REPLACE INTO replies VALUES (?, ?, ?, ?, ?)", rows)

    def note_model(self, alias: str, model: str) -> str | None:
        """Record the model behind `alias`. If it changed, drop the old model's replies and return its name."""
        with self._opened() as database:
            before = database.execute("SELECT model FROM models WHERE alias = ?", (alias,)).fetchone()
            if before != (model,):
                database.execute("INSERT OR REPLACE INTO models VALUES (?, ?)", (alias, model))
                if before and database.execute("DELETE FROM replies WHERE alias = ?", (alias,)).rowcount:
                    return str(before[0])
        return None

    def close(self) -> None:
        """Drop the oldest replies beyond the limit."""
        if self._connection:
            with self._opened() as database:
                database.execute(
                    """DELETE FROM replies WHERE made < ? OR made <= (SELECT max(made) FROM (
                        SELECT made, sum(length(body)) OVER (ORDER BY made DESC) AS size FROM replies
                    ) WHERE size > ?)""",
                    (time.time() - _KEPT_SECONDS, _MOST_BYTES),
                )
            self._connection.close()

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            self._connection = self._connection or self._connect()
            try:
                with self._connection:
                    yield self._connection
            except sqlite3.Error as error:
                self._give_up(error)
                self._connection = self._connect()

    def _connect(self) -> sqlite3.Connection:
        try:
            if self._path:
                private_folder(self._path.parent)
            connection = sqlite3.connect(self._path or ":memory:", check_same_thread=False)
            connection.executescript(_SCHEMA)
        except (OSError, sqlite3.Error) as error:
            self._give_up(error)
            return self._connect()
        return connection

    def _give_up(self, error: Exception) -> None:
        log.warning(f"The model's replies cannot be kept for next time in {self._path}: {error}")
        if self._path and type(error) is sqlite3.DatabaseError:  # The file is damaged, so the next command starts anew.
            with suppress(OSError):
                self._path.unlink()
        self._path = None
