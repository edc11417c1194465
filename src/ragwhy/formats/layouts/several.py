"""A table that asks the same questions of several pipelines, and names the pipeline in a column."""

import re
from collections import Counter
from collections.abc import Iterable

from ragwhy.formats import labels, scalars
from ragwhy.formats.headings import PIPELINE, REPEAT, key
from ragwhy.formats.sample import Sample, text_of, texts_of
from ragwhy.formats.source import Record, Source, within_limit

_TIME = re.compile(r"\w*(time|timestamp|date|edat)")
_MOST_LABELS = 50  # In a column whose name does not say that it holds labels.


def one_pipeline(source: Source, sample: Sample, records: Iterable[Record], is_long: bool) -> Iterable[Record]:
    """The records of the pipeline that the user named; all of them if there is only one."""
    named = [name for name in sample.named(PIPELINE) if not sample.fields[name]]
    others = [] if is_long or _names_each_line(sample) else sample.values
    unnamed = [name for name in others if name not in named and _may_hold_labels(sample, name)]
    if not named and not unnamed:
        return records
    table, names = list(within_limit(source.path, records)), sample.question_columns()
    questions = [texts_of(cells, names) for _, cells in table]
    chosen: list[str] = []
    for name in (*named, *unnamed) if len(set(questions)) < len(table) else ():
        column = [text_of(cells.get(name)) for _, cells in table]
        if _crosses(questions, column, fully=name in unnamed):
            chosen.append(name)
            questions = [(*question, label) for question, label in zip(questions, column, strict=True)]
    chosen = chosen or [name for name in named if source.label in set(map(_label, sample.values[name]))][:1]
    groups: dict[str, list[Record]] = {}
    for where, cells in table:
        groups.setdefault("/".join(_label(cells.pop(name, None)) for name in chosen), []).append((where, cells))
    return source.pick(groups) if chosen else table


def _label(cell: object) -> str:
    return scalars.identifier(text_of(cell))


def _names_each_line(sample: Sample) -> bool:
    """Lines with ids of their own, and not mere numbers, are questions of their own even if worded alike."""
    unique = (name for name in sample.holding("id") if sample.variety(name) == len(sample.values[name]))
    return any(not text_of(cell).isdigit() for name in unique for cell in sample.values[name])


def _may_hold_labels(sample: Sample, name: str) -> bool:
    """Whether the column holds a few kinds of text that are no verdicts, times or numbers of repeats."""
    if sample.fields[name] or REPEAT.fullmatch(key(name)) or _TIME.fullmatch(key(name)) or not sample.holds_names(name):
        return False
    return 0 < sample.variety(name) <= _MOST_LABELS and not any(map(labels.read, sample.values[name]))


def _crosses(questions: list[tuple[str, ...]], column: list[str], fully: bool) -> bool:
    """Whether most questions come under several labels or, if `fully`, under every one.

    A column that describes the question, or how one call went, does neither.
    """
    kinds = len(set(column) - {""})
    counts = Counter(question for question, label in set(zip(questions, column, strict=True)) if label)
    return kinds > 1 and 2 * sum(count >= (kinds if fully else 2) for count in counts.values()) > len(counts)
