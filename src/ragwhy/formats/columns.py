"""The names of columns that a reader can look for: the usual ones, and those of the user's `--map`."""

import shlex
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from ragwhy.core.errors import InputError
from ragwhy.core.run import Run
from ragwhy.formats.headings import NAMES, guess, hint, key


@dataclass
class Columns:
    chosen: Mapping[str, str]
    golden: bool = False  # The file is used as a golden set, so its `answer` is the right one.
    strict: bool = True  # Each chosen column must exist.

    def __post_init__(self) -> None:
        self._fields: dict[str, str | None] = {}  # `field_of` is asked about every cell of the sample.
        for field, column in self.chosen.items():
            if field not in NAMES:
                raise InputError(f"--map {field}={column}: no field is named {field!r}; use one of {', '.join(NAMES)}")

    def known(self, names: Iterable[str]) -> set[str]:
        """The fields that the names stand for."""
        chosen = {key(column): field for field, column in self.chosen.items()}
        short = [name for name in names if len(name) < 200]
        guesses = {name: guessed for name in short if key(name) not in chosen and (guessed := guess(name))}
        sure = {chosen[key(name)] for name in short if key(name) in chosen}
        sure |= {guessed.field for guessed in guesses.values() if guessed.usual}
        # An unusual name counts only beside a question: alone, `results` is more likely a list of rows than an answer.
        every = sure | {guessed.field for name, guessed in guesses.items() if len(name) > 1}
        return every if "question" in every else sure

    def field_of(self, name: str) -> str | None:
        if name not in self._fields:
            self._fields[name] = next(iter(self.known([name])), None)
        return self._fields[name]

    def count_known(self, names: Iterable[str]) -> int:
        """How many fields the names stand for. A single field counts as none, unless it is the question or the id."""
        fields = self.known(names)
        return len(fields) if fields & {"question", "id"} or len(fields) > 1 else 0


def score_name(name: str) -> str:
    return "_".join(name.lower().split())


def list_columns(names: Collection[str]) -> str:
    shown = ", ".join(repr(name[:60]) for name in list(names)[:40])
    return f"the columns are {shown}{', ...' if len(names) > 40 else ''}"


def describe(run: Run) -> str:
    """Which of the file's columns became which field."""
    return f"Read {run.source}: {', '.join(f'{field} from {column!r}' for field, column in run.columns.items())}."


def unread_notice(names: Collection[str], taken: Collection[str], golden: bool = False) -> str:
    """Names the columns that were not read, with a `--map` for the first whose name suggests a field not `taken`."""
    offers = (f"{field}={name}" for name in names if (field := hint(name, golden)) and field not in taken)
    offer = shlex.quote(next(offers, "FIELD=COLUMN"))
    return f"Columns that were not read: {', '.join(names)}. --map {offer} reads one."
