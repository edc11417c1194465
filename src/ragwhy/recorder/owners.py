"""Works out which question each model call was made for.

A call belongs to the question that its prompt contains. Failing that, it belongs to the question of an earlier reply
that its prompt contains, such as a rewritten query.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from itertools import pairwise

from ragwhy.core.run import Call, Row
from ragwhy.core.text import fold, squash

_RECENT = 256  # A prompt is searched for this many recent replies. Far fewer questions are asked at once.
_SHORTEST_REPLY = 8  # A reply such as "yes" or "1, 2" appears in many prompts by chance.
_LONGEST_QUERY = 2000  # A longer text to embed is a batch of chunks.
_UNSPACED = re.compile("([\\u0e00-\\u0eff\\u3040-\\u9fff])")  # The characters of Thai, Lao, Japanese and Chinese.


def attach(calls: Sequence[Call], rows: Sequence[Row]) -> None:
    """Rows that share their question cannot be told apart in a prompt, and get no calls."""
    by_text = defaultdict[str, list[Row]](list)
    for row in rows:
        by_text[_plain(row.question)].append(row)
    # For speed, each question is indexed by its rarest pair of words. Its first and last words are left out, since
    # a prompt may join them to other text.
    inner = {question: list(pairwise(_words(question)[1:-1])) for question in by_text}
    counts = Counter(pair for pairs in inner.values() for pair in set(pairs))
    by_pair = defaultdict[tuple[str, str] | None, list[str]](list)
    for question, pairs in inner.items():
        by_pair[min(pairs, key=counts.__getitem__, default=None)].append(question)
    replies = deque[tuple[str, str]](maxlen=_RECENT)
    calls_by_question = defaultdict[str, list[Call]](list)
    for call in calls:
        if call.kind == "embedding" and len(call.prompt) > _LONGEST_QUERY:
            continue
        text = _plain(call.prompt) if call.prompt else ""
        whole = f"{_plain(call.instructions)} {text}"
        pairs_in_prompt = by_pair.keys() & [None, *pairwise(_words(whole))]
        asked = [question for pair in pairs_in_prompt for question in by_pair[pair] if question in whole]
        # A prompt may quote other questions, as from an FAQ, so prefer the row whose answer equals this reply.
        answered = [question for question in asked if call.reply and by_text[question][0].answer == call.reply.strip()]
        asked = answered or asked
        # Earlier turns of a conversation come first, so the question that ends last is the one being asked.
        owner = max(asked, key=lambda question: (whole.rfind(question) + len(question), len(question)), default=None)
        may_be_excerpt = len(text) >= _SHORTEST_REPLY
        following = (question for reply, question in replies if reply in text or (may_be_excerpt and text in reply))
        if owner := owner or next(following, None):
            calls_by_question[owner].append(call)
            outputs = map(_plain, [call.reply, *call.tool_calls])
            replies.extendleft((reply, owner) for reply in outputs if len(reply) >= _SHORTEST_REPLY)
    for question, its_calls in calls_by_question.items():
        if len(by_text[question]) == 1:
            (row,) = by_text[question]
            row.calls = its_calls
            chats = (call for call in its_calls if call.kind == "chat")
            row.tokens = row.tokens or sum((c.input_tokens or 0) + (c.output_tokens or 0) for c in chats) or None


def _words(text: str) -> list[str]:
    return (text if text.isascii() else " ".join(_UNSPACED.split(text))).split()


def _plain(text: str) -> str:
    return squash(fold(text))
