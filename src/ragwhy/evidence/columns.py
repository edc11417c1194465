"""Says what else sets a cause's questions apart, by testing the same few patterns on every column of the rows.

A pattern must cover most hurt questions and pass a test for chance, so request ids and timestamps say nothing.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from statistics import median
from typing import NamedTuple

import numpy as np
from msgspec import structs

from ragwhy.core.overlap import Array
from ragwhy.core.text import clip, words
from ragwhy.evidence.case import EXAMINED, Case, Pair
from ragwhy.evidence.finding import excerpts
from ragwhy.evidence.results import Cause
from ragwhy.evidence.table import (
    ANSWER,
    CALLS,
    FINAL_PROMPT,
    FINAL_REPLY,
    Cell,
    Cells,
    Column,
    sources,
    steps,
    tabulate,
)
from ragwhy.gate.statistics import max_t

ALPHA = 0.01  # The significance level of a pattern.
NEARLY_ALL = 0.75  # A mask must cover this share of the hurt questions to describe them.
SHOWN = 3
ANSWERS_STAYED = "The answer is unchanged to the byte"


class Pattern(NamedTuple):
    """Something that a column shows in some rows, such as one value or one change."""

    column: Column
    rows: Collection[int]
    text: str
    uniform: bool = False  # The rows changed in one and the same way, which noise does not do.
    meaning: str = ""


def observe(case: Case, causes: Sequence[Cause]) -> list[Cause]:
    """The causes, each with what the columns show at the top of its evidence."""
    named = {name for cause in causes for name in cause.questions}
    return [structs.replace(cause, evidence=_observations(case, cause, named) + cause.evidence) for cause in causes]


def _observations(case: Case, cause: Cause, named: set[str]) -> list[str]:
    loss = case.stage_loss(cause.stage)
    if cause.stage == "retrieval":  # Without labels, a fault of retrieval shows mostly in the answers.
        loss = loss + case.stage_loss("generation") / 2
    worst = {case.pairs[i].id: case.pairs[i] for i in np.argsort(loss, kind="stable").tolist()}
    hurt = _sample([worst[name] for name in cause.questions if name in worst])
    pairs = hurt + _sample([pair for name, pair in worst.items() if name not in named])
    patterns = list(_patterns(case, cause, pairs, len(hurt))) if hurt else []
    reported: dict[Column, Pattern] = {}
    for pattern in _proved(patterns, loss[[pair.index for pair in pairs]], len(hurt)):
        reported.setdefault(pattern.column, pattern)
    noun = "hurt questions" if len(hurt) == len(cause.questions) else "sampled hurt questions"
    lines = [_sentence(pattern, len(hurt), len(pairs) - len(hurt), noun) for pattern in list(reported.values())[:SHOWN]]
    return [*lines, *_first_step(hurt, reported, noun)]


def _sample(pairs: list[Pair]) -> list[Pair]:
    return pairs[:: len(pairs) // EXAMINED + 1]


def _proved(patterns: list[Pattern], loss: Array, hurt: int) -> Iterator[Pattern]:
    """The patterns whose rows lost significantly more than other rows, or lost at all if nearly all rows match."""
    tests = []
    for pattern in patterns:
        mask = np.isin(np.arange(len(loss)), list(pattern.rows))
        everywhere = pattern.uniform and pattern.column.is_behaviour and mask.mean() >= NEARLY_ALL
        drops = np.round(mask * loss if everywhere else (mask - mask.mean()) * (loss - loss.mean()), 9)
        tests.append(drops / (np.linalg.norm(drops) or 1))
    p_values = max_t(tests) if np.any(tests) else [1.0] * len(patterns)
    for pattern, p_value in zip(patterns, p_values, strict=True):
        if p_value <= ALPHA and sum(i < hurt for i in pattern.rows) >= NEARLY_ALL * hurt:
            yield pattern


def _patterns(case: Case, cause: Cause, pairs: list[Pair], hurt: int) -> Iterator[Pattern]:
    """`pairs` starts with the `hurt` pairs that the cause hurt. A column's most informative patterns come first."""
    table, least = tabulate(pairs), NEARLY_ALL * hurt
    # An unchanged answer is surprising only if the top passage was lost, which a lower top-k does not cause.
    lost_best = case.mask(pair for pair in pairs if pair.old and pair.old[0] not in pair.new)
    for column, why, should_differ in (
        (ANSWER, "the passages changed", ~case.evidence_kept & lost_best),
        (FINAL_PROMPT, "the passages changed", ~case.evidence_kept),
        (FINAL_REPLY, "the answer changed", case.answer_changed),
    ):
        rows = [
            i for i, (old, new) in table.get(column, {}).items() if old == new != "" and should_differ[pairs[i].index]
        ]
        yield Pattern(column, rows, f"{column.name} is unchanged to the byte, though {why},", uniform=True)
    for column, cells in table.items():
        if column != FINAL_REPLY and (column.stage in (None, cause.stage) or cause.stage == "pipeline"):
            changed = {i: (old, new) for i, (old, new) in cells.items() if old != new}
            patterns = list(_new_values(column, cells, changed, least))
            # Hurt answers always differ, and a text's length changes with the text, so neither is reported.
            if column != ANSWER and not column.size_of:
                patterns += _differences(column, changed, pairs, least) if len(changed) >= least else ()
                patterns += _old_values(column, cells, least)
            yield from (pattern for pattern in patterns if len(pattern.rows) >= least)


def _old_values(column: Column, cells: Cells, least: float) -> Iterator[Pattern]:
    kept = {i: new for i, (old, new) in cells.items() if old == new}
    filled = [i for i, (old, new) in cells.items() if old != "" and new != ""]
    if not column.is_behaviour:
        for value, rows in _by_value(kept, least):
            # "This tag is absent" is skipped if other rows have it, since it mostly restates that another tag is set.
            if value != "" or "true" not in kept.values():
                yield Pattern(column, rows, f"{column.name} is {'set' if value == 'true' else _quoted(value)}")
        yield Pattern(column, filled, f"{column.name} is set")


def _new_values(column: Column, cells: Cells, changed: Cells, least: float) -> Iterator[Pattern]:
    for value, rows in _by_value({i: new for i, (_, new) in changed.items()}, least):
        olds = {changed[i][0] for i in rows}
        if len(olds) == 1:
            yield Pattern(column, rows, f"{column.name} went from {_contrast(olds.pop(), value)}", uniform=True)
        elif not column.size_of:
            yield Pattern(column, rows, f"{column.name} is now {_quoted(value)}", uniform=True)
        elif max(float(new) for _, new in cells.values()) == float(value) < min(map(float, olds)):
            meaning = f"It was larger and varied, so the {column.size_of} looks cut at a limit."
            yield Pattern(column, rows, f"{column.name} is now exactly {_quoted(value)}", True, meaning)


def _by_value(cells: dict[int, Cell], least: float) -> Iterator[tuple[Cell, list[int]]]:
    for value, times in Counter(cells.values()).items():
        if times >= least:
            yield value, [i for i, cell in cells.items() if cell == value]


def _differences(column: Column, changed: Cells, pairs: list[Pair], least: float) -> Iterator[Pattern]:
    numbers = {i: (old, new) for i, (old, new) in changed.items() if not (isinstance(old, str) or isinstance(new, str))}
    for verb, way in (("fell", -1), ("rose", 1)):
        if rows := [i for i, (old, new) in numbers.items() if way * (new - old) > 0]:
            was, now = (_quoted(median(numbers[i][side] for i in rows)) for side in (0, 1))
            yield Pattern(column, rows, f"{column.name} {verb}, typically from {was} to {now},", uniform=True)
    texts = {i: (str(old), str(new)) for i, (old, new) in changed.items() if i not in numbers}
    yield from _texts(column, texts, pairs, least)
    # A prompt that holds other passages differs for that reason alone.
    rows = [i for i in changed if column != FINAL_PROMPT or pairs[i].old == pairs[i].new]
    yield Pattern(column, rows, f"{column.name} differs")


def _texts(column: Column, texts: dict[int, tuple[str, str]], pairs: list[Pair], least: float) -> Iterator[Pattern]:
    """Words that the texts lost from their row's passages, question or history, and words most lost or gained."""
    bag = cache(lambda text: frozenset(words(text)))
    gone: dict[str, list[int]] = {}
    thinned: dict[str, dict[int, str]] = {}
    for i, (old, new) in texts.items():
        for (name, was), now in zip(sources(pairs[i].before).items(), sources(pairs[i].after).values(), strict=True):
            had, has = (bag(text) & bag(was) & bag(now) for text in (old, new))
            if len(has) < len(had):
                thinned.setdefault(name, {})[i] = max(_as_spelt(old, had - has), key=len, default="")
            if 2 * len(has) < len(had) > len(bag(was)) * NEARLY_ALL:
                gone.setdefault(name, []).append(i)
    for name, rows in gone.items():
        yield Pattern(column, rows, f"{column.name} no longer holds {name}", uniform=True)
    for name, lost in thinned.items():
        examples = ", ".join(map(_quoted, list(dict.fromkeys(lost.values()))[:SHOWN]))
        yield Pattern(column, lost.keys(), f"{column.name} lost words of {name}, such as {examples},", uniform=True)
    for verb, side in (("lost", 0), ("gained", 1)):
        differing = {i: bag(both[side]) - bag(both[1 - side]) for i, both in texts.items()}
        common = {
            word for word, times in Counter(w for each in differing.values() for w in each).items() if times >= least
        }
        if rows := [i for i, each in differing.items() if common and common <= each]:
            phrase = " ".join(dict.fromkeys(_as_spelt(texts[rows[0]][side], common)))
            yield Pattern(column, rows, f"{column.name} {verb} the words {_quoted(phrase)}", uniform=True)


def _as_spelt(text: str, wanted: Collection[str]) -> list[str]:
    """The wanted words as the text spells them, so that a code such as XK-200 stays whole."""
    return [token.strip(".,;:?!\"'") for token in text.split() if any(word in wanted for word in words(token))]


def _first_step(hurt: list[Pair], reported: Collection[Column], noun: str) -> Iterator[str]:
    """Name the first call that differs. Sampled replies always differ, so only significant differences count."""
    firsts, proved = Counter[str](), {column.step for column in reported}
    for named in (each for each in map(steps, hurt) if len(each) > 1):
        parting = [
            name
            for name, _, (old, new, differs) in named
            if (name in proved and differs) or (CALLS in reported and not (old and new))
        ]
        firsts.update(parting[:1])
    for name, times in firsts.most_common(1):
        yield f"The runs first part at {name} in {times} of {len(hurt)} {noun}."


def _sentence(pattern: Pattern, hurt: int, others: int, noun: str) -> str:
    within = sum(i < hurt for i in pattern.rows)
    rest = f", and in {len(pattern.rows) - within} of {others} others" if others else ""
    return f"{pattern.text[0].upper()}{pattern.text[1:]} in {within} of {hurt} {noun}{rest}. {pattern.meaning}".strip()


def _contrast(old: Cell, new: Cell) -> str:
    if isinstance(old, str) and isinstance(new, str):
        old, new = excerpts(old, new, 60)
    return f"{_quoted(old)} to {_quoted(new)}"


def _quoted(value: Cell) -> str:
    if isinstance(value, str):
        return f'"{clip(value, 60)}"' if value else "empty"
    return f"{value:,}" if isinstance(value, int) else f"{value:,g}"
