"""The history of runs, and which of them are baselines, in one SQLite file.

Runs of exactly the same questions belong to one golden set, which may have one run tagged as its baseline. Sets that
share most of their questions are versions of each other, and together they are called a family.
"""

import hashlib
import math
import re
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path, PureWindowsPath

import msgspec
from msgspec import Struct, structs

from ragwhy.core.errors import InputError, RagwhyError
from ragwhy.core.files import mended, private_folder, to_json
from ragwhy.core.run import Run
from ragwhy.core.secrets import public
from ragwhy.core.text import clip, fold, squash

SCHEMA_VERSION = 1
_SCHEMA = (
    "CREATE TABLE golden_sets (key TEXT PRIMARY KEY, questions TEXT NOT NULL, baseline INTEGER REFERENCES runs)",
    """CREATE TABLE runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, label TEXT, revision TEXT,
        questions INTEGER NOT NULL, means BLOB NOT NULL, golden_set TEXT NOT NULL REFERENCES golden_sets,
        body BLOB NOT NULL)""",
    f"PRAGMA user_version = {SCHEMA_VERSION}",
)
_ENTRIES = """SELECT id, time, label, revision, runs.questions, means, key, baseline IS id
    FROM runs JOIN golden_sets ON key = golden_set"""
_SAME_RUN = """SELECT id FROM runs WHERE golden_set = :set AND label IS :label AND body = :body
    AND (label IS NULL OR id = (SELECT max(id) FROM runs WHERE label = :label))"""
_UNTAG = "UPDATE golden_sets SET baseline = NULL WHERE baseline = ?"
_LOCK_TIMEOUT = 60  # Seconds to wait for another process to finish its write.

Questions = frozenset[str]  # A digest of each question's text.


class UnknownRun(InputError):
    """No stored run has the name."""


class _Origin(Struct):
    source: str = ""


class Entry(Struct):
    """What is known of a stored run without reading its rows."""

    id: int
    time: str  # In ISO 8601 and UTC.
    label: str | None
    commit: str | None
    questions: int
    means: dict[str, float]
    golden_set: str  # This key is the same for runs of the same questions.
    is_baseline: bool

    @property
    def title(self) -> str:
        return f"Run {self.id} · {self.label}" if self.label else f"Run {self.id}"


class Store:
    def __init__(self, home: str) -> None:
        self.path = Path(home) / "history.db"

    def add(self, run: Run) -> int:
        """Store the run, and return its id."""
        return self._add(run, once=False)[0]

    def add_once(self, run: Run) -> tuple[int, bool]:
        """Store the run unless it is there already. Returns its id, and whether it is new.

        If a later run has taken its label, it is stored again, so that the label names it once more.
        """
        return self._add(run, once=True)

    def _add(self, run: Run, once: bool) -> tuple[int, bool]:
        run = public(run)
        questions = _questions(run)
        listed = " ".join(sorted(questions))
        key, now = _digest(listed), datetime.now(UTC).isoformat(timespec="seconds")
        means = {name: mean for name, mean in run.means.items() if math.isfinite(mean)}
        body = zlib.compress(to_json(structs.replace(run, means=means)), 1)
        with self._open(write=True) as db:
            label, commit = mended([run.label, run.commit])
            if once and (same := db.execute(_SAME_RUN, {"set": key, "label": label, "body": body}).fetchone()):
                return same[0], False
            db.execute("INSERT OR IGNORE INTO golden_sets VALUES (?, ?, NULL)", (key, listed))
            values = (now, label, commit, len(questions) if run.rows else 0, to_json(means), key, body)
            return db.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", values).lastrowid or 0, True

    def rename(self, name: str, label: str) -> Entry:
        entry = structs.replace(self.require(name), label=mended(public(label)) or None)
        with self._open(write=True) as db:
            db.execute("UPDATE runs SET label = ? WHERE id = ?", (entry.label, entry.id))
        return entry

    def remove(self, name: str) -> Entry:
        """Delete a run. Its id is never used again."""
        entry = self.require(name)
        with self._open(write=True) as db:
            db.execute("PRAGMA secure_delete = ON")  # The run may be a private file that was added by mistake.
            db.execute(_UNTAG, (entry.id,))
            db.execute("DELETE FROM runs WHERE id = ?", (entry.id,))
            db.execute("DELETE FROM golden_sets WHERE key NOT IN (SELECT golden_set FROM runs)")
        return entry

    def find(self, name: str) -> Run | None:
        """The run with this id, or else the newest with this label."""
        with self._open() as db:
            entry = _entry_named(db, name)
            return _run(db, entry.id) if entry else None

    def load(self, name: str) -> tuple[Entry, Run]:
        with self._open() as db:
            entry = _required_entry(db, name)
            return entry, _run(db, entry.id)

    def titles(self, entries: Iterable[Entry]) -> dict[int, str]:
        """Each entry's title by its id. A run with no label is read, so that its file's name can be added."""
        with self._open() as db:
            return {
                e.id: e.title if e.label else f"{e.title} · {_file_name(db, e.id)}".removesuffix(" · ") for e in entries
            }

    def entry(self, name: str) -> Entry | None:
        with self._open() as db:
            return _entry_named(db, name)

    def entries(self) -> list[Entry]:
        """Newest first."""
        with self._open() as db:
            return _entries(db, "ORDER BY id DESC")

    def tag(self, name: str) -> Entry:
        return self.replace_baseline(name)[0]

    def replace_baseline(self, name: str) -> tuple[Entry, list[Entry]]:
        """Make a run the baseline for all versions of its golden set. Returns it, and those that it replaced."""
        entry = self.require(name)
        with self._open(write=True) as db:
            sets = _golden_sets(db)
            baselines = _entries(db, "WHERE baseline = id AND id != ?", entry.id)
            replaced = [old for old in baselines if _are_versions(sets[entry.golden_set], sets[old.golden_set])]
            db.executemany(_UNTAG, [(old.id,) for old in replaced])
            db.execute("UPDATE golden_sets SET baseline = ? WHERE key = ?", (entry.id, entry.golden_set))
        return structs.replace(entry, is_baseline=True), replaced

    def baselines(self) -> list[Entry]:
        with self._open() as db:
            return _entries(db, "WHERE baseline = id")

    def baseline_for(self, head: Run) -> Run | None:
        """The tagged run whose questions are most like the head's.

        It is found even if the head lacks some questions, so that the gate can refuse the head and list them.
        """
        ours = _questions(head)
        with self._open() as db:
            rows = db.execute("SELECT baseline, questions FROM golden_sets WHERE baseline IS NOT NULL")
            likeness = [
                (len(ours & theirs) / len(ours | theirs), number)
                for number, listed in rows
                if 2 * len(ours & (theirs := frozenset(listed.split()))) > min(len(ours), len(theirs))
            ]
            return _run(db, max(likeness)[1]) if likeness else None

    def families(self) -> list[list[Entry]]:
        """The entries, with all versions of one golden set together. Newest first, both among and within them."""
        with self._open() as db:
            sets, entries = _golden_sets(db), _entries(db, "ORDER BY id DESC")
        family_of: dict[str, str] = {}  # A family is known by the key of its newest set.
        members = defaultdict(list)
        for entry in entries:
            if (key := entry.golden_set) not in family_of:
                versions = (other for other in reversed(family_of) if _are_versions(sets[key], sets[other]))
                family_of[key] = family_of.get(next(versions, key), key)
            members[family_of[key]].append(entry)
        return list(members.values())

    def require(self, name: str) -> Entry:
        with self._open() as db:
            return _required_entry(db, name)

    @contextmanager
    def _open(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        """One transaction. A history that does not exist yet reads as an empty one."""
        try:
            if write:
                private_folder(self.path.parent)
            if write or self.path.exists():
                with closing(sqlite3.connect(self.path, timeout=_LOCK_TIMEOUT, isolation_level=None)) as db, db:
                    # A writer takes the lock at once, since two that began by reading would deadlock.
                    db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                    (version,) = db.execute("PRAGMA user_version").fetchone()
                    if version > SCHEMA_VERSION:
                        raise RagwhyError(f"{self.path} is a history of format {version}, which needs a newer ragwhy.")
                    if version or write:
                        yield db if version else _with_schema(db)
                        return
            with closing(sqlite3.connect(":memory:")) as db:
                yield _with_schema(db)
        except (sqlite3.Error, OSError, zlib.error, msgspec.DecodeError) as error:
            raise RagwhyError(f"Cannot use the history in {self.path}: {error}") from None


def _with_schema(db: sqlite3.Connection) -> sqlite3.Connection:
    for statement in _SCHEMA:
        db.execute(statement)
    return db


def _entries(db: sqlite3.Connection, clause: str, *values: object) -> list[Entry]:
    return [
        Entry(number, time, label, commit, size, msgspec.json.decode(means), key, bool(tagged))
        for number, time, label, commit, size, means, key, tagged in db.execute(f"{_ENTRIES} {clause}", values)
    ]


def _entry_named(db: sqlite3.Connection, name: str) -> Entry | None:
    """An id wins over a label, and a label over a title such as "Run 7" or "Run 7 · nightly"."""
    titled = re.fullmatch(r"(?i)(run\s*)?([1-9][0-9]{0,17})(?(1)(?: · .*)?)", name.strip())
    number = int(titled[2]) if titled else 0
    clause = "WHERE id = ? OR label = ? ORDER BY CAST(id AS TEXT) = ? DESC, label IS ? DESC, id DESC LIMIT 1"
    return next(iter(_entries(db, clause, number, *[mended(name)] * 3)), None)


def _required_entry(db: sqlite3.Connection, name: str) -> Entry:
    if (entry := _entry_named(db, name)) is None:
        raise UnknownRun(f"No stored run has the id or label '{clip(name, 100)}'. `ragwhy runs` lists them.")
    return entry


def _file_name(db: sqlite3.Connection, number: int) -> str:
    """The name of the file that the run was read from, with the pipeline that was picked in it."""
    for (body,) in db.execute("SELECT body FROM runs WHERE id = ?", (number,)):
        path, mark, pipeline = msgspec.json.decode(zlib.decompress(body), type=_Origin).source.partition("#")
        return PureWindowsPath(path).name + mark + pipeline  # This class splits at both kinds of slash.
    return ""


def _run(db: sqlite3.Connection, number: int) -> Run:
    body, label = db.execute("SELECT body, label FROM runs WHERE id = ?", (number,)).fetchone()
    data = zlib.decompress(body)
    run = msgspec.json.decode(data, type=Run)
    return structs.replace(run, label=label, source=f"run {number}", sha256=hashlib.sha256(data).hexdigest())


def _golden_sets(db: sqlite3.Connection) -> dict[str, Questions]:
    return {key: frozenset(listed.split()) for key, listed in db.execute("SELECT key, questions FROM golden_sets")}


def _are_versions(one: Questions, other: Questions) -> bool:
    """Whether these are versions of one golden set. A small subset, kept for quick checks, is a set of its own."""
    return 2 * len(one & other) > max(len(one), len(other))


def _questions(run: Run) -> Questions:
    if not run.rows:  # Runs that have only means belong together if they have the same metrics.
        return frozenset(_digest(f"\0{name}") for name in run.means)
    # Questions are identified by their text, since unrelated golden sets often use the same ids.
    asked = public([row.question for row in run.rows])
    return frozenset(_digest(squash(fold(text)) or str(row.id)) for text, row in zip(asked, run.rows, strict=True))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
