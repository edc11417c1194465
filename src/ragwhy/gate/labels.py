"""Decides which labels a run is scored by, so that a change cannot pass by editing its own.

The golden set's labels win over both runs' own. Without one, the head is scored by the baseline's labels too.
"""

from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter

from msgspec import structs

from ragwhy.core.errors import CannotCompare
from ragwhy.core.run import Row, Run, with_labelled_ids
from ragwhy.core.secrets import MASK
from ragwhy.core.text import clip, squash
from ragwhy.gate import pairing
from ragwhy.gate.masking import restored
from ragwhy.metrics.health import pin_answerable

LABELS = ("reference", "other_references", "relevant_ids", "relevant_passages", "answerable")
_question_and_labels = attrgetter("question", *LABELS)


def with_golden(run: Run, golden: Run) -> Run:
    """Give the run the golden set's labels. It keeps any kind of label that no golden row has."""
    golden_keys, run_keys = pairing.keys([golden.rows, run.rows])
    labelled = dict(zip(golden_keys, golden.rows, strict=True))
    if labelled.keys().isdisjoint(run_keys):
        raise CannotCompare(f"The golden set {golden.source} has none of the questions of {run.source}.")
    for key, row in zip(golden_keys, golden.rows, strict=True):
        if row.inputs != labelled[key].inputs and edited_labels(row, labelled[key]) and key in run_keys:
            raise CannotCompare(
                f"{golden.source} asks {clip(row.question, 100)!r} with several inputs, and {run.source} does not say "
                "which row had which. Write each row's `inputs` or `id` into the run."
            )
    replaced = [name for name in LABELS if any(getattr(row, name) not in (None, []) for row in golden.rows)]
    # These two are replaced as well, or a run could declare a question unanswerable or add references to it.
    replaced += ["answerable"] * bool(replaced) + ["other_references"] * ("reference" in replaced)

    def relabel(row: Row, golden_row: Row) -> Row:
        row = restored(row, golden_row)
        return structs.replace(
            row,
            id=golden_row.id if row.id is None else row.id,
            question=golden_row.question if row.question == row.id else row.question,
            tags=golden_row.tags or row.tags,
            inputs=golden_row.inputs | {name: value for name, value in row.inputs.items() if value != MASK},
            **{name: getattr(golden_row, name) for name in replaced},
        )

    rows = [
        relabel(row, labelled[key]) if key in labelled else row for row, key in zip(run.rows, run_keys, strict=True)
    ]
    return structs.replace(run, rows=with_labelled_ids(rows))


def check_covers(run: Run, golden: Run) -> None:
    wanted, present = map(set, pairing.keys([golden.rows, run.rows]))
    if run.rows and 2 * len(wanted & present) <= len(wanted):
        raise CannotCompare(
            f"{run.source} has only {len(wanted & present)} of the {len(wanted)} questions of {golden.source}, and a "
            "verdict needs most of them. Run the rest, or pass --shared-only."
        )


def under_baseline_labels(runs: Sequence[Run], keys: Sequence[Sequence[str]]) -> list[list[Row]]:
    """Each run's rows, with the first run's question and labels in place of their own."""
    repeats = defaultdict[str, list[Row]](list)
    for key, row in zip(keys[0], runs[0].rows, strict=True):
        repeats[key].append(pin_answerable(row))

    def relabel(key: str, row: Row) -> Row:
        if key not in repeats or _question_and_labels(row) in map(_question_and_labels, repeats[key]):
            return row
        old = repeats[key][0]
        question = row.question if old.question == old.id else old.question
        return structs.replace(row, question=question, **{name: getattr(old, name) for name in LABELS})

    return [with_labelled_ids(list(map(relabel, run_keys, run.rows))) for run_keys, run in zip(keys, runs, strict=True)]


def edited_labels(old: Row, new: Row) -> list[str]:
    """The names of the labels that the new row changes. Leaving one out or adding one is not a change."""

    def differs(name: str) -> bool:
        before, after = getattr(old, name), getattr(new, name)
        if isinstance(before, str) and isinstance(after, str):
            return squash(before) != squash(after)
        if name == "answerable" and before is None:
            return after is False
        return before != after and None not in (before, after) and after != []

    return [] if old is new else list(filter(differs, LABELS))
