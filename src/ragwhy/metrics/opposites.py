"""Common words of direction and outcome, whose swap reverses a sentence and leaves its other words alone."""

import re
from itertools import product

from ragwhy.core.text import fold

SUBJECT = 8  # This many words before an opposite say what it is about.

# English, German, French, Spanish, Russian and Chinese.
_SCALES = (
    (
        "rise rises rose risen rising increase increases increased increasing grow grows grew raise raises raised "
        "improve improves improved gained steigt stieg stiegen gestiegen erhöht augmente augmenté aumenta aumentó "
        "subió вырос выросла выросли увеличивает 上升 增加 增长 提高 上涨",
        "fall falls fell fallen falling decrease decreases decreased decreasing reduce reduces reduced decline "
        "declines declined dropped lowers lowered shrank worsens worsened sinkt sank sanken gesunken senkt diminue "
        "diminué baissé disminuye disminuyó bajó упал упала упали снизился снижает 下降 减少 降低 下跌",
    ),
    (
        "more higher larger greater longer above maximum highest largest mehr höher größer supérieur más mayor больше "
        "выше 高于 大于 最大 最高 最多",
        "less fewer lower smaller shorter below minimum lowest smallest weniger niedriger kleiner inférieur menos "
        "menor меньше ниже 低于 小于 最小 最低 最少",
    ),
    ("before earlier bevor avant antes раньше 之前", "after later nachdem après después позже 之后"),
    (
        "allowed permitted enabled approved accepted erlaubt autorisé permitido разрешено 允许",
        "forbidden prohibited banned blocked disabled rejected denied verboten interdit prohibido запрещено 禁止",
    ),
    ("required mandatory obligatoire obligatorio", "optional facultatif opcional"),
    ("include includes included", "exclude excludes excluded"),
    (
        "won wins succeeded succeeds gewann gagné ganó выиграл 成功",
        "lost loses failed fails verlor perdu perdió проиграл 失败",
    ),
)
_SIDES = {
    word: (scale, side)
    for scale, sides in enumerate(_SCALES)
    for side, line in enumerate(sides)
    for word in fold(line).split()
}
_UNSPACED = re.compile(f"({'|'.join(word for word in _SIDES if word >= '一')})")


def reversed_in_place(one: list[str], other: list[str]) -> bool:
    """Whether the same words are followed by opposites in the two texts. "A is above B" and "B is below A" are not."""
    first = _directions(one)
    second = _directions(other) if first else set()
    return any(
        scale == same and side != facing and (before.endswith(lead) or lead.endswith(before))
        for (before, scale, side), (lead, same, facing) in product(first - second, second - first)
        if before and lead
    )


def _directions(words: list[str]) -> set[tuple[str, int, int]]:
    if not (text := " ".join(words)).isascii():
        words = _UNSPACED.sub(r" \1 ", text).split()
    if _SIDES.keys().isdisjoint(words):
        return set()
    return {
        (" ".join(words[max(at - SUBJECT, 0) : at]), *_SIDES[word]) for at, word in enumerate(words) if word in _SIDES
    }
