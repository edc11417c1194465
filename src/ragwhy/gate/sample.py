"""A subset of a comparison's questions, with one row each, in which a rerun's answers can be scored."""

import math
from collections.abc import Collection, Mapping, Sequence

from msgspec import structs

from ragwhy.core.run import Row, Run
from ragwhy.core.settings import Settings
from ragwhy.gate import pairing
from ragwhy.gate.comparison import Comparison, Side, compare
from ragwhy.gate.labels import LABELS

MOST_QUESTIONS = 400


class Sample:
    """Each run's rows by name (the id, or else the question). Those named in `first` fill up to half of the sample."""

    def __init__(self, comparison: Comparison, first: Collection[str], size: int = MOST_QUESTIONS) -> None:
        names = [name_of(row) for row in comparison.questions]
        chosen = [name for name in names if name in first][: size // 2]
        position = {name: i for i, name in enumerate(names)}
        others = sorted(position.keys() - chosen, key=position.__getitem__)
        self.names = chosen + others[:: math.ceil(len(others) / (size - len(chosen))) or 1]

        def rows(side: Side) -> dict[str, Row]:
            recorded = side.unsplit or side.scored.rows  # A rerun's passages will be joined too.
            firsts = {names[i]: row for i, row in reversed(list(zip(side.question_of, recorded, strict=True)))}
            return {name: firsts[name] for name in self.names}

        self.baseline, self.head = rows(comparison.baselines[0]), rows((comparison.own_labels or comparison).head)

    def asking(self, names: Sequence[str]) -> list[Row]:
        return [self.baseline[name] for name in names]

    def matched(self, names: Sequence[str], rows: Sequence[Row]) -> dict[str, Row]:
        """The rows that answer these questions. An app may answer others too, and leave some out."""
        wanted, answered = pairing.keys([self.asking(names), rows]) if rows else ([], [])
        by_key = dict(zip(answered, rows, strict=True))
        pairs = ((name, by_key[key]) for name, key in zip(names, wanted, strict=False) if key in by_key)
        return {name: structs.replace(row, id=self.baseline[name].id) for name, row in pairs}

    def compare(
        self, head: Mapping[str, Row], settings: Settings, baseline: Mapping[str, Row] | None = None
    ) -> Comparison:
        """Compare with these rows in place of the recorded ones. Other rows are kept, as word weights depend on all."""
        redrawn = {
            name: structs.replace(row, **{label: getattr(self.baseline[name], label) for label in (*LABELS, "tags")})
            for name, row in (baseline or {}).items()
        }
        before, after = list((self.baseline | redrawn).values()), list((self.head | dict(head)).values())
        return compare([Run(before, "the baseline")], Run(after, "the rerun"), settings)


def name_of(row: Row) -> str:
    return row.id or row.question
