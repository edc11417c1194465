"""Some of a comparison's questions, one row each, among which the answers of a rerun can be scored."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import structs

from ragwhy.core.run import Row, Run
from ragwhy.core.settings import Settings
from ragwhy.gate import pairing
from ragwhy.gate.comparison import Comparison, Side, compare
from ragwhy.gate.labels import LABELS

MOST_QUESTIONS = 400


class Sample:
    """Rows are known by their id, or else their question. Up to half of the places go to those named `first`."""

    def __init__(self, comparison: Comparison, first: Collection[str], size: int = MOST_QUESTIONS) -> None:
        names = [name_of(row) for row in comparison.questions]
        chosen = [name for name in names if name in first][: size // 2]
        others = sorted(set(names).difference(chosen), key=dict(zip(names, range(len(names)), strict=True)).__getitem__)
        self.names = chosen + others[:: -(-len(others) // (size - len(chosen))) or 1]

        def rows(side: Side) -> dict[str, Row]:
            recorded = side.unparted or side.scored.rows  # A rerun's passages come joined, as these did.
            firsts = {names[i]: row for i, row in reversed(list(zip(side.question_of, recorded, strict=True)))}
            return {name: firsts[name] for name in self.names}

        self.baseline, self.head = rows(comparison.baselines[0]), rows((comparison.own_labels or comparison).head)

    def asking(self, names: Sequence[str]) -> list[Row]:
        return [self.baseline[name] for name in names]

    def matched(self, names: Sequence[str], rows: Sequence[Row]) -> dict[str, Row]:
        """The rows that answer these questions. An app may answer others too, and leave some out."""
        wanted, given = pairing.keys([self.asking(names), rows]) if rows else ([], [])
        by_key = dict(zip(given, rows, strict=True))
        pairs = ((name, by_key[key]) for name, key in zip(names, wanted, strict=False) if key in by_key)
        return {name: structs.replace(row, id=self.baseline[name].id) for name, row in pairs}

    def compare(
        self, head: Mapping[str, Row], settings: Settings, baseline: Mapping[str, Row] | None = None
    ) -> Comparison:
        """With these rows in place of the recorded ones. The others stay, since scores depend on a run's wording."""
        redrawn = {
            name: structs.replace(row, **{label: getattr(self.baseline[name], label) for label in (*LABELS, "tags")})
            for name, row in (baseline or {}).items()
        }
        before, after = list((self.baseline | redrawn).values()), list((self.head | dict(head)).values())
        return compare([Run(before, "the baseline")], Run(after, "the rerun"), settings)


def name_of(row: Row) -> str:
    return row.id or row.question
