"""Summaries: a table that holds only means, and the rows that close a table of questions."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from ragwhy.core.errors import InputError
from ragwhy.core.score_names import meaning_of
from ragwhy.formats import scalars
from ragwhy.formats.columns import key, score_name
from ragwhy.formats.layouts.sample import METRIC, VALUE, Cells, Sample, is_compound, is_number, text_of
from ragwhy.formats.layouts.several import PIPELINE
from ragwhy.formats.source import Record

_MEAN = re.compile(r"(mean|avg|average)(scores?|values?)?")
_SUMMARY = re.compile(
    r"(overall|grand|macro|micro)?(average|avg|mean|total|overall|summary|aggregate|sum|median|std|stdev|stddev|min|max)"
    r"s?(scores?|results?|metrics|values?)?"
)
_INDEX = re.compile(r"|index|name|unnamed\d+")
_TAIL = 1000  # records; only the last are searched for closing rows
_TEXT_FIELDS = ("question", "answer", "reference", "contexts", "error")


def without_closing_rows(sample: Sample, records: Iterable[Record]) -> Iterator[Record]:
    """Leaves out rows such as `Average` at the end. Among the questions, they go on to be refused."""
    headings = dict.fromkeys([next(iter(sample.values)), *sample.identity])
    texts = sample.holding(*_TEXT_FIELDS)

    def closes(cells: Cells) -> bool:
        is_headed = any(_is_summary(cells.get(name)) for name in headings)
        return is_headed and all(_says_nothing(cells.get(name)) for name in texts)

    rest = iter(records)
    tail: list[Record] = []
    while more := list(islice(rest, _TAIL)):
        tail += more
        yield from tail[:-_TAIL]
        del tail[:-_TAIL]
    while tail and closes(tail[-1][1]):
        tail.pop()
    yield from tail


def _is_summary(cell: Any) -> bool:
    return isinstance(cell, str) and len(cell) < 30 and bool(_SUMMARY.fullmatch(key(cell)))


def _says_nothing(cell: Any) -> bool:
    return scalars.is_gap(cell) or _is_summary(cell) or cell in ([], "[]")


def means_table(sample: Sample, records: list[Record]) -> dict[str, float]:
    """The means in a table without questions, whose metrics run down a column or along the header."""
    numeric = [name for name, cells in sample.values.items() if cells and all(map(_is_figure, cells))]
    texts = [name for name, cells in sample.values.items() if cells and name not in numeric]
    if set(sample.fields.values()) & {"answer", "contexts", "reference"}:
        return {}
    if any("0" in name.split(".") for name in numeric if "." in name):  # rows by position, flattened into one
        return {}
    numeric = [name for name in numeric if not _INDEX.fullmatch(key(name))]
    index = next((name for name in texts if _INDEX.fullmatch(key(name))), None)
    single = [name for name, cells in sample.values.items() if not any(map(is_compound, cells))]
    metric = next(iter(sample.named(METRIC) or _matching(single, METRIC)), None)
    if not metric and index and _mostly_scores(sample.values[index]):
        metric = index
    if metric in numeric:
        numeric.remove(metric)
    while metric and len(records) > 1 and _is_summary(records[-1][1].get(metric)):
        records = records[:-1]
    labels = [name for name in sample.named(PIPELINE) if name in texts] or sample.named(PIPELINE)
    if index and not metric and (rows := [row for row in records if _MEAN.fullmatch(key(text_of(row[1].get(index))))]):
        records, labels = rows, []  # as pandas describes a table
    elif not metric and not labels and index and _mostly_scores(numeric):
        labels = [index]
    if labels:
        groups: dict[str, list[Record]] = {}
        for where, cells in records:
            groups.setdefault("/".join(text_of(cells.get(name)) for name in labels), []).append((where, cells))
        if metric or len(groups) == len(records):
            records = sample.source.pick(groups)
    numeric = [name for name in numeric if name not in labels]
    # A column that is named as the means holds them even if a cell is bad or blank, so that the cell is refused.
    usual = _matching(numeric, _MEAN, VALUE) or _matching(single, _MEAN, VALUE)
    if metric and (usual or numeric):
        value = usual[0] if usual else sample.source.pick({name: name for name in numeric})
        return _means(sample, [(where, {text_of(cells.get(metric)): cells.get(value)}) for where, cells in records])
    if len(records) == 1 and any(map(_is_score, numeric)):
        notes = tuple(f"{score_name(name)}_" for name in numeric)  # such as `faithfulness_reason`
        spoilt = [name for name in texts if name in single and name not in labels and _is_score(name)]
        numeric += [name for name in spoilt if not score_name(name).startswith(notes)]
        return _means(sample, [(where, {name: cells.get(name) for name in numeric}) for where, cells in records])
    return {}


def heads_means(cells: list[str]) -> bool:
    """Whether a line may be the header of a table of means, and is no title or row of it."""
    short = [cell for cell in cells if 0 < len(cell) < 60]
    named = {*_matching(short, METRIC, VALUE), *filter(_is_score, short)}
    return len(named) > 1 and not any(map(is_number, short))


def _matching(names: list[str], *patterns: re.Pattern[str]) -> list[str]:
    return [name for pattern in patterns for name in names if pattern.fullmatch(key(name))]


def _is_score(name: str) -> bool:
    return meaning_of(score_name(name)).gated


def _is_figure(cell: Any) -> bool:
    return is_number(cell) or scalars.is_gap(cell)


def _mostly_scores(names: list[Any]) -> bool:
    short = [name for name in map(text_of, names) if "?" not in name and len(name.split()) < 5]
    return 2 * sum(map(_is_score, short)) >= len(names)


def _means(sample: Sample, parts: list[tuple[str, Cells]]) -> dict[str, float]:
    means: dict[str, float] = {}
    for where, cells in parts:
        for name, cell in cells.items():
            try:
                if not name or (mean := scalars.number(cell, sample.decimal_comma)) is None:
                    raise ValueError("a mean needs a name and a number; give both or remove it")
                if score_name(name) in means:
                    raise ValueError("the metric is given twice; if the lines are of questions, use --map id=COLUMN")
            except ValueError as error:
                raise InputError(f"{sample.path}, {where}, metric {name!r}: {error}") from None
            means[score_name(name)] = mean
    return means
