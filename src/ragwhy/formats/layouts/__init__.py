"""Turns the records of any file type into flat ones, one for each question of one pipeline."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ragwhy.formats import means, scalars
from ragwhy.formats.columns import Columns
from ragwhy.formats.headings import PIPELINE, REPEAT, is_summary, key
from ragwhy.formats.layouts import long, nested
from ragwhy.formats.sample import SAMPLE_SIZE, Sample, text_of, texts_of
from ragwhy.formats.source import Cells, Document, Record, Source, grouped, within_limit

_TIME = re.compile(r"\w*(time|timestamp|date|edat)")
_MOST_LABELS = 50  # A column of unknown name with more values than this is not taken to name pipelines.


def arrange(source: Source, document: Document, columns: Columns) -> Document:
    document = replace(document, records=within_limit(source.path, document.records))
    for plan in (nested.flattener, nested.check_lifter):
        if change := plan([cells for _, cells in document.peek(SAMPLE_SIZE)], columns):
            document = document.changed(change)
    sample = Sample(source.path, document, columns)
    if not sample.holding("question", "id"):
        averages = len(sample.records) < SAMPLE_SIZE and means.of_table(source, sample)
        return Document([], {**document.about, "means": averages}) if averages else document
    gather = long.gatherer(sample)
    records = _one_pipeline(source, sample, _without_closing_rows(sample, document.records), is_long=bool(gather))
    if gather:
        return replace(gather(list(records)), about=document.about, decimal_comma=document.decimal_comma)
    return replace(document, records=records)


def _without_closing_rows(sample: Sample, records: Iterable[Record]) -> Iterator[Record]:
    """Leaves out rows such as `Average` at the end. One that stands among the questions is refused later."""
    headings = dict.fromkeys([next(iter(sample.values)), *sample.holding("question", "id")])
    texts = sample.holding("question", "answer", "reference", "contexts", "error")

    def closes(cells: Cells) -> bool:
        blank = (scalars.is_gap(cell) or is_summary(cell) or cell in ([], "[]") for cell in map(cells.get, texts))
        return any(map(is_summary, map(cells.get, headings))) and all(blank)

    tail: deque[Record] = deque()
    for record in records:
        tail.append(record)
        if len(tail) > SAMPLE_SIZE:
            yield tail.popleft()
    while tail and closes(tail[-1][1]):
        tail.pop()
    yield from tail


def _one_pipeline(source: Source, sample: Sample, records: Iterable[Record], is_long: bool) -> Iterable[Record]:
    """The records of the pipeline that the user named; all of them if there is only one."""
    named = [name for name in sample.named(PIPELINE) if not sample.fields[name]]
    others = [] if is_long or _names_each_line(sample) else sample.values
    unnamed = [name for name in others if name not in named and _may_hold_labels(sample, name)]
    if not named and not unnamed:
        return records
    table, names = list(records), sample.question_columns()
    questions = [texts_of(cells, names) for _, cells in table]
    chosen: list[str] = []
    for name in (*named, *unnamed) if len(set(questions)) < len(table) else ():
        column = [text_of(cells.get(name)) for _, cells in table]
        if _names_pipelines(questions, column, fully=name in unnamed):
            chosen.append(name)
            questions = [(*question, label) for question, label in zip(questions, column, strict=True)]
    chosen = chosen or [name for name in named if source.label in set(map(_label, sample.values[name]))][:1]
    groups = grouped(table, lambda cells: "/".join(_label(cells.pop(name, None)) for name in chosen))
    return source.pick(groups) if chosen else table


def _label(cell: object) -> str:
    return scalars.identifier(text_of(cell))


def _names_each_line(sample: Sample) -> bool:
    """Whether each line has its own id that is not a mere number. Such lines are different questions."""
    unique = (name for name in sample.holding("id") if sample.variety(name) == len(sample.values[name]))
    return any(not text_of(cell).isdigit() for name in unique for cell in sample.values[name])


def _may_hold_labels(sample: Sample, name: str) -> bool:
    """Whether the column holds a few kinds of text that are no verdicts, times or numbers of repeats."""
    if sample.fields[name] or REPEAT.fullmatch(key(name)) or _TIME.fullmatch(key(name)) or not sample.holds_names(name):
        return False
    return 0 < sample.variety(name) <= _MOST_LABELS and not any(map(scalars.label, sample.values[name]))


def _names_pipelines(questions: list[tuple[str, ...]], column: list[str], fully: bool) -> bool:
    """Whether most questions occur with several of the column's values or, if `fully`, with every one.

    That suggests a column of pipeline names, and not one that describes the question or how one call went.
    """
    kinds = len(set(column) - {""})
    counts = Counter(question for question, label in set(zip(questions, column, strict=True)) if label)
    return kinds > 1 and 2 * sum(count >= (kinds if fully else 2) for count in counts.values()) > len(counts)
