"""Says what else sets a cause's questions apart, from the same few masks on every column. See docs/causes.md."""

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

ALPHA = 0.01  # The gate's own level.
NEARLY_ALL = 0.75  # A mask must cover this share of the hurt questions to describe them.
SHOWN = 3
ANSWERS_STAYED = "The answer is unchanged to the byte"


class Sign(NamedTuple):
    column: Column
    rows: Collection[int]
    text: str
    alike: bool = False  # The rows changed in one and the same way, which noise does not do.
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
    hurt = _spread([worst[name] for name in cause.questions if name in worst])
    pairs = hurt + _spread([pair for name, pair in worst.items() if name not in named])
    signs = list(_signs(case, cause, pairs, len(hurt))) if hurt else []
    told: dict[Column, Sign] = {}
    for sign in _proved(signs, loss[[pair.index for pair in pairs]], len(hurt)):
        told.setdefault(sign.column, sign)
    noun = "hurt questions" if len(hurt) == len(cause.questions) else "sampled hurt questions"
    lines = [_sentence(sign, len(hurt), len(pairs) - len(hurt), noun) for sign in list(told.values())[:SHOWN]]
    return [*lines, *_first_step(hurt, told, noun)]


def _spread(pairs: list[Pair]) -> list[Pair]:
    return pairs[:: len(pairs) // EXAMINED + 1]


def _proved(signs: list[Sign], loss: Array, hurt: int) -> Iterator[Sign]:
    """The signs under which the loss is larger than elsewhere. One that nearly every row shows has no elsewhere."""
    tests = []
    for sign in signs:
        mask = np.isin(np.arange(len(loss)), list(sign.rows))
        everywhere = sign.alike and sign.column.acts and mask.mean() >= NEARLY_ALL
        drops = np.round(mask * loss if everywhere else (mask - mask.mean()) * (loss - loss.mean()), 9)
        tests.append(drops / (np.linalg.norm(drops) or 1))
    p_values = max_t(tests) if np.any(tests) else [1.0] * len(signs)
    for sign, p_value in zip(signs, p_values, strict=True):
        if p_value <= ALPHA and sum(i < hurt for i in sign.rows) >= NEARLY_ALL * hurt:
            yield sign


def _signs(case: Case, cause: Cause, pairs: list[Pair], hurt: int) -> Iterator[Sign]:
    """The first `hurt` pairs are the cause's. Of one column's signs, those that say most come first."""
    table, least = tabulate(pairs), NEARLY_ALL * hurt
    lost_evidence = ("the passages changed", ~case.held)
    for column, (why, moved) in {
        ANSWER: lost_evidence,
        FINAL_PROMPT: lost_evidence,
        FINAL_REPLY: ("the answer changed", case.reworded),
    }.items():
        rows = [i for i, (old, new) in table.get(column, {}).items() if old == new != "" and moved[pairs[i].index]]
        yield Sign(column, rows, f"{column.name} is unchanged to the byte, though {why},", alike=True)
    for column, cells in table.items():
        if column != FINAL_REPLY and (column.stage in (None, cause.stage) or cause.stage == "pipeline"):
            changed = {i: (old, new) for i, (old, new) in cells.items() if old != new}
            found = list(_new_values(column, cells, changed, least))
            # That hurt answers differ is known, and sizes only follow from the texts.
            if column != ANSWER and not column.size_of:
                found += _differences(column, changed, pairs, least) if len(changed) >= least else ()
                found += _old_values(column, cells, least)
            yield from (sign for sign in found if len(sign.rows) >= least)


def _old_values(column: Column, cells: Cells, least: float) -> Iterator[Sign]:
    kept = {i: new for i, (old, new) in cells.items() if old == new}
    filled = [i for i, (old, new) in cells.items() if old != "" and new != ""]
    if not column.acts:
        for value, rows in _by_value(kept, least):
            yield Sign(column, rows, f"{column.name} is {'set' if value == 'true' else _shown(value)}")
        yield Sign(column, filled, f"{column.name} is set")


def _new_values(column: Column, cells: Cells, changed: Cells, least: float) -> Iterator[Sign]:
    for value, rows in _by_value({i: new for i, (_, new) in changed.items()}, least):
        olds = {changed[i][0] for i in rows}
        if len(olds) == 1:
            yield Sign(column, rows, f"{column.name} went from {_contrast(olds.pop(), value)}", alike=True)
        elif not column.size_of:
            yield Sign(column, rows, f"{column.name} is now {_shown(value)}", alike=True)
        elif max(float(new) for _, new in cells.values()) == float(value) < min(map(float, olds)):
            meaning = f"It was larger and varied, so the {column.size_of} looks cut at a limit."
            yield Sign(column, rows, f"{column.name} is now exactly {_shown(value)}", True, meaning)


def _by_value(cells: dict[int, Cell], least: float) -> Iterator[tuple[Cell, list[int]]]:
    for value, times in Counter(cells.values()).items():
        if times >= least:
            yield value, [i for i, cell in cells.items() if cell == value]


def _differences(column: Column, changed: Cells, pairs: list[Pair], least: float) -> Iterator[Sign]:
    numbers = {i: (old, new) for i, (old, new) in changed.items() if not (isinstance(old, str) or isinstance(new, str))}
    for verb, way in (("fell", -1), ("rose", 1)):
        if rows := [i for i, (old, new) in numbers.items() if way * (new - old) > 0]:
            was, now = (_shown(median(numbers[i][side] for i in rows)) for side in (0, 1))
            yield Sign(column, rows, f"{column.name} {verb}, typically from {was} to {now},", alike=True)
    texts = {i: (str(old), str(new)) for i, (old, new) in changed.items() if i not in numbers}
    yield from _texts(column, texts, pairs, least)
    # A prompt that holds other passages differs for that reason alone.
    rows = [i for i in changed if column != FINAL_PROMPT or pairs[i].old == pairs[i].new]
    yield Sign(column, rows, f"{column.name} differs")


def _texts(column: Column, texts: dict[int, tuple[str, str]], pairs: list[Pair], least: float) -> Iterator[Sign]:
    """What the texts lost or gained in common: the words of another part of the row, or the very same words."""
    bag = cache(lambda text: frozenset(words(text)))
    gone: dict[str, list[int]] = {}
    thinned: dict[str, dict[int, str]] = {}
    for i, (old, new) in texts.items():
        for (name, was), now in zip(sources(pairs[i].before).items(), sources(pairs[i].after).values(), strict=True):
            had, has = (bag(text) & bag(was) & bag(now) for text in (old, new))
            if len(has) < len(had):
                thinned.setdefault(name, {})[i] = max(_holding(old, had - has), key=len, default="")
            if 2 * len(has) < len(had) > len(bag(was)) * NEARLY_ALL:
                gone.setdefault(name, []).append(i)
    for name, rows in gone.items():
        yield Sign(column, rows, f"{column.name} no longer holds {name}", alike=True)
    for name, lost in thinned.items():
        examples = ", ".join(map(_shown, list(dict.fromkeys(lost.values()))[:SHOWN]))
        yield Sign(column, lost.keys(), f"{column.name} lost words of {name}, such as {examples},", alike=True)
    for verb, side in (("lost", 0), ("gained", 1)):
        own = {i: bag(both[side]) - bag(both[1 - side]) for i, both in texts.items()}
        common = {word for word, times in Counter(w for found in own.values() for w in found).items() if times >= least}
        if rows := [i for i, found in own.items() if common and common <= found]:
            phrase = " ".join(dict.fromkeys(_holding(texts[rows[0]][side], common)))
            yield Sign(column, rows, f"{column.name} {verb} the words {_shown(phrase)}", alike=True)


def _holding(text: str, wanted: Collection[str]) -> list[str]:
    """Those words as the text spells them, so that a code such as XK-200 stays whole."""
    return [token.strip(".,;:?!\"'") for token in text.split() if any(word in wanted for word in words(token))]


def _first_step(hurt: list[Pair], told: Collection[Column], noun: str) -> Iterator[str]:
    """Where there are several calls. A sampled reply always differs, so only a difference that passed counts."""
    firsts, proved = Counter[str](), {column.step for column in told}
    for named in (each for each in map(steps, hurt) if len(each) > 1):
        parting = [
            name
            for name, _, (old, new, differs) in named
            if (name in proved and differs) or (CALLS in told and not (old and new))
        ]
        firsts.update(parting[:1])
    for name, times in firsts.most_common(1):
        yield f"The runs first part at {name} in {times} of {len(hurt)} {noun}."


def _sentence(sign: Sign, hurt: int, others: int, noun: str) -> str:
    within = sum(i < hurt for i in sign.rows)
    rest = f", and in {len(sign.rows) - within} of {others} others" if others else ""
    return f"{sign.text[0].upper()}{sign.text[1:]} in {within} of {hurt} {noun}{rest}. {sign.meaning}".strip()


def _contrast(old: Cell, new: Cell) -> str:
    """Long texts are shown from the word before they part."""
    if isinstance(old, str) and isinstance(new, str):
        same = next((i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
        if (start := old.rfind(" ", 0, max(same - 1, 0))) > 0:
            old, new = "…" + old[start + 1 :], "…" + new[start + 1 :]
    return f"{_shown(old)} to {_shown(new)}"


def _shown(value: Cell) -> str:
    if isinstance(value, str):
        return f'"{clip(value, 60)}"' if value else "empty"
    return f"{value:,}" if isinstance(value, int) else f"{value:,g}"
