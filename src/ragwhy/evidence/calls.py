"""Lays one question's calls to its models side by side, and finds where the two runs first differ."""

from itertools import zip_longest
from typing import NamedTuple

from ragwhy.core.run import Call, Row

WHOLE_CALL = "call"  # `CallPair.differs` holds this instead of field names if only one run made the call.
PARAMETER = "parameters."  # The parameter's name follows.

_OPENING = 40  # Prompts that share this many first characters likely come from one template.
_MOST_PAIRS = 10_000  # Longer lists are paired by position, since weighing every pair would take too long.

_Paired = list[tuple[Call | None, Call | None]]


class CallPair(NamedTuple):
    """`differs` names the fields of `Call` that differ: request fields first, and no token counts."""

    before: Call | None
    after: Call | None
    differs: list[str]


class Alignment(NamedTuple):
    pairs: list[CallPair]
    first: int | None  # The index of the first pair that differs.

    def around_first(self, most: int) -> list[tuple[int, CallPair]]:
        """Up to `most` consecutive pairs, including the first that differs, each with its position from 1."""
        start = max(0, min((self.first or 0) - most // 4, len(self.pairs) - most))
        return list(enumerate(self.pairs[start : start + most], start + 1))


def align(before: Row, after: Row) -> Alignment:
    """Pair the two rows' calls. If either row has none, recording may have been off, so no difference is reported."""
    recorded = before.calls and after.calls
    pairs = [
        CallPair(old, new, _differences(old, new) if recorded else []) for old, new in _pair(before.calls, after.calls)
    ]
    return Alignment(pairs, next((i for i, pair in enumerate(pairs) if pair.differs), None))


def _pair(old: list[Call], new: list[Call]) -> _Paired:
    """Align the calls by similarity, in order, so that one added call does not shift all that follow it."""
    if [call.kind for call in old] == [call.kind for call in new] or len(old) * len(new) > _MOST_PAIRS:
        return list(zip_longest(old, new))
    best = [[0] * (len(new) + 1) for _ in range(len(old) + 1)]
    for i in reversed(range(len(old))):
        for j in reversed(range(len(new))):
            best[i][j] = max(best[i + 1][j], best[i][j + 1], best[i + 1][j + 1] + _likeness(old[i], new[j]))
    paired: _Paired = []
    i = j = 0
    while i < len(old) and j < len(new):
        if (likeness := _likeness(old[i], new[j])) and best[i][j] == best[i + 1][j + 1] + likeness:
            paired.append((old[i], new[j]))
            i, j = i + 1, j + 1
        elif best[i][j] == best[i + 1][j]:
            paired.append((old[i], None))
            i += 1
        else:
            paired.append((None, new[j]))
            j += 1
    return [*paired, *zip_longest(old[i:], new[j:])]


def _likeness(old: Call, new: Call) -> int:
    if old.kind != new.kind:
        return 0
    names = ("model", "parameters", "instructions", "prompt", "reply", "finish")
    same = sum(getattr(old, name) == getattr(new, name) for name in names)
    return 1 + same + (old.prompt[:_OPENING] == new.prompt[:_OPENING])


def _differences(old: Call | None, new: Call | None) -> list[str]:
    if old is None or new is None or old.kind != new.kind:
        return [WHOLE_CALL]

    def changed(*names: str) -> list[str]:
        return [name for name in names if getattr(old, name) != getattr(new, name)]

    parameters = sorted(old.parameters | new.parameters)
    return [
        *changed("model"),
        *(PARAMETER + name for name in parameters if old.parameters.get(name) != new.parameters.get(name)),
        *changed("instructions", "prompt"),
        *(changed("replied_model") if old.replied_model and new.replied_model else []),
        *changed("reply", "tool_calls", "finish", "error"),
    ]
