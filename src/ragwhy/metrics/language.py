"""Tells whether an answer is in the run's language, by a model of letter trigrams trained on the baseline."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import chain
from statistics import fmean

import numpy as np
import regex

from ragwhy.core.overlap import Mask
from ragwhy.core.progress import tracked
from ragwhy.core.run import Row
from ragwhy.core.tokens import Places
from ragwhy.metrics.analysis import Analysis
from ragwhy.metrics.refusal_cues import cue

_SCRIPTS = ("Latin", "Cyrillic", "Greek", "Arabic", "Hebrew", "Devanagari", "Thai", "Hangul", "Han", "Hiragana")
_SCRIPT = regex.compile("|".join(rf"(?P<{name}>\p{{{name}}}+)" for name in _SCRIPTS) + r"|(?P<another>\p{L})")
_PLAIN_WORD = regex.compile(r"(?<![\p{L}\p{M}_./`])\p{Ll}[\p{Ll}\p{M}]*")  # This skips names and code.
_TRAINING = 60  # The model learns from this many rows.
_LEAST_WORDS = 4
_LEAST_LETTERS = 2000  # With less training text, the model is not used.
LEAST_BYTES = 20  # A shorter answer may be just one foreign name.
OWN_WORDS = 0.3  # Words that make up less than this share of an answer may be borrowed, and do not show its language.
STRANGE = 1.05  # In nats. Text in the run's own language stays under 1.


def scripts(text: str) -> Counter[str]:
    """How much of the text each script holds, in bytes, so that one ideograph outweighs one letter."""
    sizes: Counter[str] = Counter()
    for stretch in _SCRIPT.finditer(text[:600]):
        sizes[stretch.lastgroup or ""] += len(stretch[0].encode())
    return sizes


def plain_words(text: str) -> list[str]:
    return _PLAIN_WORD.findall(text[:1000])


class Language:
    def __init__(self, rows: Sequence[Row]) -> None:
        texts = {text for row in rows for text in (row.question, row.answer or "", *(row.contexts or ())[:3])}
        self._trigrams: Counter[str] = Counter()
        for word, times in Counter(chain.from_iterable(map(plain_words, texts))).items():
            for trigram in _trigrams(word):
                self._trigrams[trigram] += times
        self._usual = fmean([*map(math.log, self._trigrams.values())] or [0], [*self._trigrams.values()] or [1])
        self._trained = self._trigrams.total() >= _LEAST_LETTERS
        self._familiarity = cache(lambda word: sum(math.log(self._trigrams[t] + 0.5) for t in _trigrams(word)))

    def strangeness(self, text: str) -> float:
        """How much rarer than usual the text's letter triples are, in nats: under 1 for the run's own language."""
        words = plain_words(text)
        if len(words) < _LEAST_WORDS or not self._trained:
            return 0.0
        return self._usual - sum(map(self._familiarity, words)) / sum(map(len, words))


def _trigrams(word: str) -> list[str]:
    padded = f" {word} "
    return [padded[i : i + 3] for i in range(len(word))]


def find_switches(baseline: Analysis, earlier: Places, head: Analysis, later: Places) -> tuple[Mask, Mask]:
    """For each pair of rows, whether the baseline's answer is in a foreign language, and whether the head's is."""
    sides, foreign = ((baseline, earlier), (head, later)), np.zeros((2, len(later)), bool)
    reworded = [_in_own_words(run)[rows] for run, rows in sides]
    differ = baseline.fields.answer[earlier] != head.fields.answer[later]
    pairs = np.flatnonzero((reworded[0] | reworded[1]) & differ).tolist()
    language = Language(baseline.rows[:_TRAINING] if pairs else [])
    for i in tracked("Checking the answers' language", pairs):
        texts = [run.index.texts[run.fields.answer[rows[i]]] for run, rows in sides]
        for side, (run, rows) in enumerate(sides):
            # A canned refusal is a refusal in any language.
            if reworded[side][i] and not (run.answers.refused[rows[i]] and cue(texts[side])):
                foreign[side, i] = _is_foreign(language, head.rows[later[i]].question, texts[side], texts[1 - side])
    return foreign[0], foreign[1]


def _in_own_words(run: Analysis) -> Mask:
    """The answers worth checking: neither copied from their passages, nor only boilerplate."""
    answers = run.answers
    reworded = answers.per_row(answers.bag.count(answers.terms.unsourced)) >= OWN_WORDS * answers.per_row(
        answers.sentences.terms
    )
    return np.asarray(reworded & (answers.per_row(answers.is_claim) > 0) & np.isin(run.defects, ("", "cut off")))


def _is_foreign(language: Language, question: str, text: str, other: str) -> bool:
    if not (text.isascii() and other.isascii()):
        expected, used = scripts(f"{question} {other}").most_common(1), scripts(text)
        if expected and used.total() >= LEAST_BYTES and used[expected[0][0]] < OWN_WORDS * used.total():
            return True
    strange = language.strangeness(text)
    return strange > STRANGE and strange - language.strangeness(other) > STRANGE / 2


def is_gibberish(answers: Sequence[str]) -> bool:
    """Whether the answers are noise. Real answers share common words such as "the", and noise does not."""
    texts = [text for text in answers if 2 * (sizes := scripts(text))["Latin"] > sizes.total()]
    shared = Counter(word for text in texts for word in set(plain_words(text)))
    return len(texts) >= max(5, len(answers) / 2) and max(shared.values(), default=0) < max(2, len(texts) / 7)
