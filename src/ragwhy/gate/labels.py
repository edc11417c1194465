"""Whose labels count: the golden set's over both runs' own, and the baseline's as well as the head's."""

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

LABELS = ("reference", "other_references", "relevant_ids", "relevant_passages", "answerable")
_given = attrgetter("question", *LABELS)


def with_golden(run: Run, golden: Run) -> Run:
    """The run under the golden set's labels. A kind of label that the golden set has nowhere stays the run's."""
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
    given = [name for name in LABELS if any(getattr(row, name) not in (None, []) for row in golden.rows)]
    # Or a run could excuse itself from the golden set's references, or add to them.
    given += ["answerable"] * bool(given) + ["other_references"] * ("reference" in given)

    def relabel(row: Row, label: Row) -> Row:
        row = restored(row, label)
        return structs.replace(
            row,
            id=label.id if row.id is None else row.id,
            question=label.question if row.question == row.id else row.question,
            tags=label.tags or row.tags,
            inputs=label.inputs | {name: value for name, value in row.inputs.items() if value != MASK},
            **{name: getattr(label, name) for name in given},
        )

    rows = [
        relabel(row, labelled[key]) if key in labelled else row for row, key in zip(run.rows, run_keys, strict=True)
    ]
    return structs.replace(run, rows=with_labelled_ids(rows))


def check_covers(run: Run, golden: Run) -> None:
    wanted, found = map(set, pairing.keys([golden.rows, run.rows]))
    if run.rows and 2 * len(wanted & found) <= len(wanted):
        raise CannotCompare(
            f"{run.source} has only {len(wanted & found)} of the {len(wanted)} questions of {golden.source}, and a "
            "verdict needs most of them. Run the rest, or pass --shared-only."
        )


def under_baseline_labels(
    baseline: Sequence[Row], baseline_keys: Sequence[str], rows: Sequence[Row], keys: Sequence[str]
) -> list[Row]:
    """The rows with the baseline's question and labels in place of their own."""
    versions = defaultdict(list)
    for key, given in zip(baseline_keys, map(_given, baseline), strict=True):
        versions[key].append(given)
    first = dict(zip(reversed(baseline_keys), reversed(baseline), strict=True))

    def relabel(row: Row, old: Row) -> Row:
        question = row.question if old.question == old.id else old.question
        return structs.replace(row, question=question, **{name: getattr(old, name) for name in LABELS})

    relabelled = [
        row if key not in first or _given(row) in versions[key] else relabel(row, first[key])
        for row, key in zip(rows, keys, strict=True)
    ]
    return with_labelled_ids(relabelled)


def edited_labels(old: Row, new: Row) -> list[str]:
    """The labels to which the new row gives another value. Leaving one out, or adding a first one, is no edit."""

    def differs(name: str) -> bool:
        before, after = getattr(old, name), getattr(new, name)
        if isinstance(before, str) and isinstance(after, str):
            return squash(before) != squash(after)
        if name == "answerable" and before is None:
            return after is False
        return before != after and None not in (before, after) and after != []

    return [] if old is new else list(filter(differs, LABELS))
