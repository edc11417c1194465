"""A table that asks the same questions of several pipelines, and names the pipeline in a column."""

import re
from collections import Counter
from collections.abc import Iterable

from ragwhy.formats import labels, scalars
from ragwhy.formats.columns import key
from ragwhy.formats.layouts.sample import REPEAT, Sample, identity_of, text_of
from ragwhy.formats.source import Record, check_row_count

PIPELINE = re.compile(
    r"(?!judge|eval(uator)?(model|llm)|grader)\w*?(pipeline|system|model|llm|variant|config|configuration|experiment"
    r"|method|strategy|retriever|reranker|provider|version|approach|technique|setup|mode|framework|architecture)"
    r"(name|id|type|label|used)?|(app|run)(name|label)|appid|arm|condition|(top)?k|chunk(size|overlap)|temperature"
)
_TIME = re.compile(r"\w*(time|timestamp|date|edat)")
_MOST_LABELS = 50  # in a column whose name does not say that it holds labels


def one_pipeline(sample: Sample, records: Iterable[Record], is_long: bool) -> Iterable[Record]:
    """The records of the pipeline that the user named; all of them if there is only one."""
    named = [name for name in sample.named(PIPELINE) if not sample.fields[name]]
    others = [] if is_long or _names_each_line(sample) else sample.values
    unnamed = [name for name in others if name not in named and _may_label(sample, name)]
    if not named and not unnamed:
        return records
    table = []
    for record in records:
        table.append(record)
        check_row_count(sample.path, len(table))
    names = sample.question_columns()
    questions = [identity_of(cells, names) for _, cells in table]
    chosen: list[str] = []
    seen: list[tuple[str, ...]] = questions
    for name in (*named, *unnamed) if len(set(questions)) < len(table) else ():
        column = [text_of(cells.get(name)) for _, cells in table]
        if _crosses(seen, column, fully=name in unnamed):
            chosen.append(name)
            seen = [(*earlier, label) for earlier, label in zip(seen, column, strict=True)]
    if not chosen and (asked := sample.source.label) is not None:
        chosen = [name for name in named if any(_label(cells.get(name)) == asked for _, cells in table)][:1]
    if not chosen:
        return table
    groups: dict[str, list[Record]] = {}
    for where, cells in table:
        label = "/".join(_label(cells.pop(name, None)) for name in chosen)
        groups.setdefault(label, []).append((where, cells))
    return sample.source.pick(groups)


def _label(cell: object) -> str:
    return scalars.identifier(text_of(cell))


def _names_each_line(sample: Sample) -> bool:
    """Lines with ids of their own, and not mere numbers, are questions of their own even if worded alike."""
    ids = ([text_of(cell) for cell in sample.values[name]] for name in sample.holding("id"))
    return any(len(set(names)) == len(names) and not all(map(str.isdigit, names)) for names in ids)


def _may_label(sample: Sample, name: str) -> bool:
    """Text of a few kinds that is no verdict, and counts no repeats."""
    if sample.fields[name] or REPEAT.fullmatch(key(name)) or _TIME.fullmatch(key(name)):
        return False
    if not sample.values[name] or not sample.names_things(name):
        return False
    kinds = set(sample.values[name])
    return len(kinds) <= _MOST_LABELS and not any(map(labels.read, kinds))


def _crosses(questions: list[tuple[str, ...]], column: list[str], fully: bool) -> bool:
    """Whether most questions come under several labels or, if `fully`, under every one.

    A column that describes the question, or how one call went, does neither.
    """
    kinds = len(set(column) - {""})
    counts = Counter(question for question, label in set(zip(questions, column, strict=True)) if label)
    return kinds > 1 and 2 * sum(count >= (kinds if fully else 2) for count in counts.values()) > len(counts)
