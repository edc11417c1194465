"""Runs that kept only each metric's mean: as an object such as {"mrr": 0.58}, or as a table."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from ragwhy.core.score_names import meaning_of
from ragwhy.formats import scalars
from ragwhy.formats.columns import Columns, score_name
from ragwhy.formats.headings import METRIC, PIPELINE, VALUE, is_parameter, is_summary, key
from ragwhy.formats.sample import Sample, text_of, texts_of
from ragwhy.formats.source import Cells, Source, grouped, located

_ABOUT = {"label", "commit", "source", "sha256"}  # A commit may be all digits.
_MEAN = re.compile(r"(mean|avg|average)(scores?|values?)?")
_INDEX = re.compile(r"|index|name|unnamed\d+")


def among(values: Cells) -> dict[str, float]:
    """Those of the values beside a file's rows that may be the means of scores."""
    means = {}
    for name, cell in values.items():
        if name not in _ABOUT and not is_parameter(name) and (_is_score(name) or not meaning_of(name).direction_known):
            with suppress(ValueError):
                means[score_name(name)] = scalars.number(cell)
    return {name: mean for name, mean in means.items() if mean is not None}


def of_object(path: str, value: Cells, columns: Columns) -> dict[str, float]:
    """The means; none if the object is a row or holds rows."""
    items = (item for part in value.values() if isinstance(part, list) for item in part)
    if columns.known(value) - {"scores", "latency", "tags"} or any(isinstance(item, dict) for item in items):
        return {}
    if not isinstance(means := value.get("means") or value.get("metrics"), dict):  # Text, such as a model, is a note.
        means = {name: cell for name, cell in value.items() if name not in _ABOUT and _is_figure(cell)}
    return _checked(path, (("key", name, cell) for name, cell in means.items()), decimal_comma=False)


def of_table(source: Source, sample: Sample) -> dict[str, float]:
    """The means in a table without questions, whose metrics run down a column or along the header."""
    by_position = any(re.search(r"(^|\.)0\.|\.0$", name) for name in sample.values)
    if by_position or sample.holding("answer", "contexts", "reference"):
        return {}  # These are rows without questions.
    records = sample.records
    figures = [name for name, cells in sample.values.items() if cells and all(map(_is_figure, cells))]
    figures = [name for name in figures if not _INDEX.fullmatch(key(name))]
    index = [name for name in sample.named(_INDEX) if sample.holds_names(name)][:1]
    metric = _matching(sample.values, METRIC) or [name for name in index if _mostly_scores(sample.values[name])]
    labels = [name for name in sample.named(PIPELINE) if name not in figures] or sample.named(PIPELINE)
    figures = [name for name in figures if name not in (*labels, *metric)]
    if metric:
        records = [record for record in records if not is_summary(record[1].get(metric[0]))]
    elif described := [record for record in records if _MEAN.fullmatch(key("".join(texts_of(record[1], index))))]:
        records, labels = described, []  # This is how pandas describes a table.
    elif not labels and _mostly_scores(figures):
        labels = index
    groups = grouped(records, lambda cells: "/".join(texts_of(cells, labels)))
    if labels and (metric or len(groups) == len(records)):
        records = source.pick(groups)
    # A column named like `mean` is used even if it has a bad or blank cell, so that the cell is reported as an error.
    named = _matching(figures, _MEAN, VALUE) or _matching(sample.values, _MEAN, VALUE)
    if metric and (named or figures):
        value = named[0] if named else source.pick({name: name for name in figures})
        entries = [(f"{where}, metric", text_of(cells.get(metric[0])), cells.get(value)) for where, cells in records]
    elif len(records) == 1 and any(map(_is_score, figures)):
        notes = tuple(f"{score_name(name)}_" for name in figures)  # `faithfulness_reason` is no mean.
        (where, cells), scores = records[0], filter(_is_score, sample.values)
        names = dict.fromkeys([*figures, *(name for name in scores if not score_name(name).startswith(notes))])
        entries = [(f"{where}, metric", n, cells.get(n)) for n in names if n in figures or sample.holds_names(n)]
    else:
        return {}
    return _checked(source.path, entries, sample.decimal_comma)


def is_header(cells: list[str]) -> bool:
    """Whether a line may be the header of a table of means, and is no title or row of it."""
    short = [cell for cell in cells if 0 < len(cell) < 60]
    named = {*_matching(short, METRIC, VALUE), *filter(_is_score, short)}
    return len(named) > 1 and not any(map(scalars.is_number, short))


def _matching(names: Iterable[str], *patterns: re.Pattern[str]) -> list[str]:
    return [name for pattern in patterns for name in names if pattern.fullmatch(key(name))]


def _is_score(name: str) -> bool:
    return meaning_of(score_name(name)).gated


def _is_figure(cell: Any) -> bool:
    return scalars.is_number(cell) or scalars.is_gap(cell)


def _mostly_scores(names: list[Any]) -> bool:
    short = [name for name in map(text_of, names) if "?" not in name and len(name.split()) < 5]
    return 2 * sum(map(_is_score, short)) >= len(names)


def _checked(path: str, entries: Iterable[tuple[str, str, Any]], decimal_comma: bool) -> dict[str, float]:
    means: dict[str, float] = {}
    for where, name, cell in entries:
        with located(path, f"{where} {name!r}"):
            if not name or (mean := scalars.number(cell, decimal_comma)) is None:
                raise ValueError("a mean needs a name and a number; give both or remove it")
            if score_name(name) in means:
                raise ValueError("the metric is given twice; if the lines are of questions, use --map id=COLUMN")
        means[score_name(scalars.text(name))] = mean
    return means
