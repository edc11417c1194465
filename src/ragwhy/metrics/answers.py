"""Reads a run's answers: which sentences are claims, which are boilerplate, and which answers decline.

Boilerplate is learnt from the run itself: it is wording that recurs across questions without coming from their
passages. A refusal is an answer that holds nothing else.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

import regex
from msgspec import Struct

from ragwhy.metrics.refusal_cues import cue
from ragwhy.run import Row
from ragwhy.text import STOPS, Rarity, Terms, fold, sentences, terms, without

_CITATION = regex.compile(
    r"\[\^?[\p{L} .#:_-]{0,12}\d[^\]\n]{0,60}\]|【[^】\n]{0,60}】|<sup>.{0,60}?</sup>|[¹²³⁴⁵⁶⁷⁸⁹⁰]+"  # marks
    r"|\]\([^)\s]{0,300}\)|https?://\S+|(?<![\w/#.-])[\w/#.-]{1,200}\.(?:md|pdf|html?|txt|docx?)\b"  # links and files
    r"|\b\p{L}[\w,.-]{0,100}[/#][\w/#.-]{0,100}\d\b"  # chunk ids
    r"|[(\[（]\p{L}[\p{L} .]{0,20}[:：][^)\]）\n]{0,120}[)\]）]"  # (label: where)
    r"|\((?:\p{L}{1,12}\.? ?)?#?\d{1,2}(?:, ?\d{1,2})*\)"  # (passage 2)
    r"|(?m:^[ \t]*\d{1,2}[.)] )|</?(?:p|b|i|br|em|ul|ol|li|div|span|strong|code|h\d)\s?/?>"  # list numbers, styling
)
_MAY_CITE = re.compile(r"[\[(（【</#¹²³⁰-⁹\n]|\.[mphtd]")  # a quick test that most answers fail
_ASIDE = tuple("!?:！？：")  # a greeting, an offer of more help or a lead-in


class Sentence(Struct):
    text: str
    terms: Terms
    loose: Terms  # found in neither the passages nor the question


class Reading(Struct):
    claims: list[Sentence] = []
    body: str = ""  # the answer without its stock sentences
    refused: bool = False
    signed_off: bool = False  # ends in boilerplate, so it was not cut short

    @property
    def terms(self) -> Terms:
        return frozenset().union(*(claim.terms for claim in self.claims))


@lru_cache(maxsize=1024)
def strip_citations(answer: str) -> str:
    return _CITATION.sub(" ", answer) if _MAY_CITE.search(answer) or answer.lstrip()[:1].isdigit() else answer


def read_answers(rows: Sequence[Row], rarity: Rarity) -> list[Reading]:
    split = [_split(row) for row in rows]
    habits = _Habits(rows, split)
    readings = [habits.read(row, parts) for row, parts in zip(rows, split, strict=True)]
    bare = [_says_nothing(row, reading, rarity) for row, reading in zip(rows, readings, strict=True)]
    # Stock words that also accompany real answers are pleasantries. The others are how this run declines.
    leaning: Counter[str] = Counter()
    for parts, is_bare in zip(split, bare, strict=True):
        leaning.update(dict.fromkeys(habits.stock_in(parts), 1 if is_bare else -1))
    for row, parts, reading, is_bare in zip(rows, split, readings, bare, strict=True):
        if row.abstained is not None:
            reading.refused = row.abstained
        elif parts and not _gives_reference(row, rarity):
            declining = sum(leaning[term] > 0 for term in habits.stock_in(parts))
            reading.refused = (is_bare and declining >= 2) or _sounds_like_refusal(row, parts, rarity)
    return readings


def _split(row: Row) -> list[Sentence]:
    if not row.answer or row.error:
        return []
    given = [row.question, *(row.contexts or ()), *(row.context_ids or ())]
    loose = without(terms(answer := strip_citations(row.answer)), given)
    reference = terms(row.reference or "")
    if not loose.isdisjoint(reference) and 2 * len(without(reference, given)) <= len(reference) and row.contexts:
        loose -= {term for term in reference if not term.isdigit()}  # the reference's own way of saying what they say
    return [Sentence(text, found, found & loose) for text in sentences(answer) if (found := terms(text))]


class _Habits:
    """The sentences and words that a run repeats from one question to the next, whatever its passages say."""

    def __init__(self, rows: Sequence[Row], split: list[list[Sentence]]) -> None:
        said: defaultdict[Terms, set[str]] = defaultdict(set)
        used: defaultdict[str, set[str]] = defaultdict(set)
        content: set[Terms] = set()
        foreign: Counter[Terms] = Counter()  # positive when over a quarter of its terms come from no passage
        for row, parts in zip(rows, split, strict=True):
            for part in parts:
                if not part.loose and len(part.terms) > 5:
                    content.add(part.terms)  # it came from a passage, so it is content wherever else it appears
                said[part.terms].add(row.question)
                foreign[part.terms] += 4 * len(part.loose) - len(part.terms)
                if row.contexts is not None:
                    for term in part.loose:
                        used[term].add(row.question)
        size = len({row.question for row in rows})
        content |= {part.terms for parts in split for part in parts if _has_number(part.loose)}
        self.sentences = {found for found in (+foreign).keys() - content if len(said[found]) >= max(2, size / 100)}
        self.words = frozenset(t for t, where in used.items() if len(where) >= max(3, size / 30) and not t.isdigit())
        # The same passage served to two questions, as by a cache, is no stock phrase either.
        passages = "\n".join({passage for row in rows[:2000] for passage in row.contexts or ()})
        wording = {part.terms: part.text for parts in split for part in parts if part.terms in self.sentences}
        self.sentences = {
            found
            for found, text in wording.items()
            if not (len(text) > 40 and text in passages) and (len(text) < 100 or len(said[found]) > 2)
        }
        self.labels = {found for found, where in said.items() if len(found) <= 6 and len(where) >= max(3, size / 4)}
        # A short answer such as "Yes" recurs too, but the references say it as well.
        self.sentences -= {
            part.terms
            for row, parts in zip(rows, split, strict=True)
            for part in parts
            if row.reference and part.terms <= terms(row.reference)
        }

    def stock_in(self, parts: list[Sentence]) -> set[str]:
        return {t for part in parts for t in (part.terms if part.terms in self.sentences else part.terms & self.words)}

    def read(self, row: Row, parts: list[Sentence]) -> Reading:
        expected = terms(row.reference or "")
        listed = self._source_list(parts)
        kept = [part for part in parts[:listed] if part.terms not in self.sentences]
        kept = [part for part in kept if not _is_aside(part)] or kept
        stock = self.words - expected if kept and self.words else frozenset()
        claims = [Sentence(part.text, left, part.loose - stock) for part in kept if (left := part.terms - stock)]
        signed_off = listed < len(parts) or (bool(parts) and parts[-1].terms in self.sentences)
        return Reading(claims, " ".join(part.text for part in kept), signed_off=signed_off)

    def _source_list(self, parts: list[Sentence]) -> int:
        """Where a closing list of sources starts: a short label that most answers have, with only titles after it."""
        for i, part in enumerate(parts[1:-1], 1):
            if part.terms in self.labels and part.text.rstrip("*_ ").endswith((":", "：")):
                titles = all(len(item.text) < 150 and item.text[-1] not in STOPS for item in parts[i + 1 :])
                if titles and parts[i - 1].terms not in self.labels and not parts[i - 1].text.endswith(("?", "？")):
                    return i
        return len(parts)


def _has_number(found: Terms) -> bool:
    return any(map(str.isdigit, found))


def _is_aside(part: Sentence) -> bool:
    framed = part.text.rstrip("*_ ").endswith(_ASIDE) and len(part.terms) <= 14
    return framed and 3 * len(part.loose) >= len(part.terms) and not _has_number(part.loose)


def _says_nothing(row: Row, reading: Reading, rarity: Rarity) -> bool:
    """Whether under half a word is left once boilerplate and the echo of the question are gone."""
    left = reading.terms - terms(row.question)
    if len(reading.body) < 0.8 * len(row.answer or ""):  # amid stock sentences, a number of its own is a ticket's
        left -= {term for claim in reading.claims for term in claim.loose if term.isdigit()}
    # Where a script has no spaces, an echo leaves a few n-grams at its seams.
    seams = frozenset(t for claim in reading.claims for t in claim.loose if not t.isascii() and len(t) < 4)
    return rarity.total(left - seams) + max(0, rarity.total(left & seams) - 1) < 0.5


def _gives_reference(row: Row, rarity: Rarity) -> bool:
    expected = terms(row.reference or "") - terms(row.question)
    return rarity.share(expected, [row.answer or ""]) >= 0.6 and not is_refusal(row.reference or "")


def _sounds_like_refusal(row: Row, parts: list[Sentence], rarity: Rarity) -> bool:
    """A cue in the opening, not quoted from a passage, and not a mere disclaimer before a real answer."""
    first, *rest = [part for part in parts if not _is_aside(part) and len(part.terms) > 2] or parts[-1:]
    if row.contexts is not None and not first.loose:
        return False
    words = cue(first.text)
    if not words or any(words in fold(passage) for passage in row.contexts or ()):
        return False
    asked = terms(row.question)
    adds = rarity.total(first.terms - first.loose - asked)
    follows = rarity.total(frozenset().union(*(part.terms - part.loose for part in rest)) - asked)
    return adds < 5 and (follows < 4 or rarity.share(asked, [first.text]) > 0.5)


def is_refusal(reference: str) -> bool:
    """Whether a reference answer itself says that there is no answer."""
    words = cue(reference) if len(reference) < 160 and len(sentences(reference)) == 1 else None
    return words is not None and (len(words) == len(reference) or len(words) * 4 > len(reference))
