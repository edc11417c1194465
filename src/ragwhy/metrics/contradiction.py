"""Whether a sentence says the opposite of the source sentence whose words it shares."""

import re
import string

import numpy as np

from ragwhy.core.index import TextIndex
from ragwhy.core.overlap import Bag, Mask, distinct
from ragwhy.core.text import ABUGIDA, STOPS, fold, pattern, words
from ragwhy.core.tokens import FIGURE, KIND_SHIFT, MARK, Places, keys
from ragwhy.metrics.opposites import reversed_in_place
from ragwhy.metrics.substitution import exchanges, substitutes

ALIGNED = 0.5  # A source that holds this share of a sentence is about the same thing.
SAME_STATEMENT = 0.9  # If each holds this share of the other, a different number or name is an error.
VERB_PHRASE = 4  # A negation can add up to this many terms, as in "didn't pay".
REACH = 3  # This many words on either side of a negation show what it denies.

# Negation words are a closed class. Some are ordinary words in another language, so they are kept by language.
_WORDS = {
    "English": "not no never cannot none neither nor nobody nothing without unable",
    "German": "nicht nie niemals nichts niemand weder ohne kein keine keinen keinem keiner keines",
    "Dutch": "niet geen nooit niets zonder",
    "Nordic": "inte ikke ej aldrig aldri ingen inget inga utan uden uten",
    "Finnish, Hungarian": "ei eivät älä ilman nem nincs nincsenek sem soha nélkül",
    "French": "ne pas jamais aucun aucune rien sans",
    "Spanish": "no nunca jamás ningún ninguna ninguno tampoco nadie nada sin ni",
    "Portuguese": "não nunca nada sem nenhum nenhuma nem",
    "Italian": "non mai nessun nessuna nessuno senza",
    "Romanian": "nu nici fără",
    "Polish, Czech": "nie nigdy bez żaden żadna żadne nikdy není nejsou nelze nemá nebyl nebyla nebylo nemůže",
    "Russian, Ukrainian": "не нет ни никогда нельзя без ні немає ніколи",
    "Greek": "δεν δε μην μη όχι ποτέ χωρίς",
    "Turkish": "hiç hiçbir asla",
    "Vietnamese, Malay": "không chưa chẳng tidak bukan tak belum tanpa",
    "Arabic, Hebrew, Hindi": "لا لم لن ليس ليست לא אין नहीं",
}
_LANGUAGES = [frozenset(fold(line).split()) for line in _WORDS.values()]
_NEGATIONS = frozenset[str]().union(*_LANGUAGES)
_NOT = "not"
# Where negation is a suffix, or no space sets it apart. These are folded as the text is.
_AFFIXES = re.compile(
    r"\b(?:değil|yok)\w*|\Bm(?:[aeiuü]yor|[ae](?:z\b|zl[ae]r|d[iu]|m[i]ş|makta|mekte|yaca|yece))\w*"
    r"|不(?!同(?!意)|[仅僅但过過断斷少管论論久])|[没沒]有?"
    r"|[無无未]|并非|並非|ない|ません|なかっ|[않없못]\w*|아[니닙]\w*|\b안 |ไม่"
)
_PLAIN_AFFIXES = re.compile(r"m[aeiu](?:yor|z|d[iu]|makta|mekte|yaca|yece)|yok")  # A quick test for ASCII text.
_PREFIXES = ("un", "in", "im", "il", "ir", "non", "dis", "on", "ne", "nie", "не", "불")
_ONLY = re.compile(r"\b(?:not (?:only|just)|nicht nur|no s[oó]lo|pas seulement|non solo|niet alleen|не только)\b")
_AUXILIARY = re.compile(r"\b(?:do|does|did) (?=not\b)")
_ANSWER_WORD = re.compile(r"\w{2,4}[,，、]")  # "No, it is" denies the question and not the rest of the sentence
_CLAUSE = re.compile(r"[,;(，；、]| (?:but|and) ")
_PUNCTUATION = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))


def denies(index: TextIndex, sentences: Places, sources: Places, bag: Bag, inside: Mask, key: Mask) -> Mask:
    """For each sentence, whether it differs from its source in polarity, or in a quantity or a name.

    The bag holds the sentences' terms. `inside` marks those that the source has, and `key` the numbers and names.
    """
    # In a short sentence, the negation and its verb alone can be half of the weight.
    close = (bag.share(inside) >= ALIGNED) | (bag.count(~inside) <= np.minimum(VERB_PHRASE, bag.count(inside)))
    figures = bag.count(inside & (bag.term >> KIND_SHIFT == FIGURE))
    overlap = bag.count(inside)
    close, measures = close & (overlap >= 2), (figures > 0) & (close | (overlap >= 2))
    aligned = np.flatnonzero(close | measures)
    denied, verbatim = np.zeros((2, len(sentences)), bool)
    claims, quotes = index.wording(sentences[aligned]), index.wording(sources[aligned])
    verbatim[aligned] = list(map(str.__eq__, claims, quotes))
    for at in np.flatnonzero(~verbatim[aligned]).tolist():
        i, claim, source = aligned[at], claims[at], quotes[at]
        denied[i] = (close[i] and opposes(claim, source)) or (measures[i] and substitutes(claim, source))
    # A number's subject may be in a heading before its sentence, so swapped numbers are sought in whole answers.
    # Nothing can have moved if every sentence that draws on the source quotes it whole.
    suspect = (overlap > 0) & (bag.count(~inside) <= VERB_PHRASE)
    suspect[aligned] = ~verbatim[aligned] | np.array([claim[-1] not in STOPS for claim in claims], bool)
    may_move = np.bincount(bag.rows, suspect) > 0
    for row in np.flatnonzero((np.bincount(bag.rows, figures) >= 2) & may_move):
        in_row = slice(*np.searchsorted(bag.rows, [row, row + 1]))
        answer, source = (" ".join(index.wording(s[s >= 0])) for s in (sentences[in_row], distinct(sources[in_row])))
        denied[in_row] |= (figures[in_row] > 0) & (answer != source and exchanges(answer, source))

    rest = bag.where(~key | inside)
    alike = (rest.share(inside[~key | inside]) >= SAME_STATEMENT) & (overlap >= 2)
    for digits in (True, False):
        swapped = np.flatnonzero(alike & (bag.count(key & ~inside & (bag.figures == digits)) > 0) & ~denied)
        denied[swapped] |= _has_another(index, sentences[swapped], sources[swapped], digits)
    return denied


def _has_another(index: TextIndex, sentences: Places, sources: Places, figures: bool) -> Mask:
    """Whether each source matches its sentence except for a number (if `figures`) or a name."""
    (claimed, claimed_sizes), (terms, sizes) = index.sentence_terms(sentences), index.sentence_terms(sources)
    pair, rows = np.repeat(np.arange(len(sizes)), sizes), np.repeat(np.arange(len(sizes)), claimed_sizes)
    shared = np.isin(pair << 32 | keys(terms), distinct(rows << 32 | keys(claimed)))
    exact = np.isin(pair << 32 | terms, distinct(rows << 32 | claimed))
    kind = terms >> KIND_SHIFT
    unmatched = (kind == FIGURE) & ~shared if figures else (kind < FIGURE) & (terms & MARK != 0) & ~exact
    if not figures:
        unmatched[np.cumsum(sizes) - sizes] = False  # A first word always has a capital.
    mostly = np.bincount(pair, shared | unmatched, len(sizes)) >= SAME_STATEMENT * sizes
    return np.asarray(mostly & (np.bincount(pair, unmatched, len(sizes)) > 0))


def opposes(claim: str, source: str) -> bool:
    """Whether one of two sentences negates something that the other states without negation, or reverses it."""
    (one, claim_words), (other, source_words) = _spelt_out(claim), _spelt_out(source)
    claimed, stated = set(claim_words), set(source_words)
    added, dropped = claimed - stated, stated - claimed
    if (
        added
        and dropped
        and (
            _prefixed(claim_words, source_words, added, dropped) or _prefixed(source_words, claim_words, dropped, added)
        )
    ):
        return True
    if added and dropped and reversed_in_place(claim_words, source_words):
        return True
    differing = {
        word
        for word in claimed & _NEGATIONS | stated & _NEGATIONS
        if claim_words.count(word) != source_words.count(word)
    }
    if _affixes(one) != _affixes(other):
        differing.add(_NOT)
    if not differing:
        return False
    negations = {_NOT}.union(*(language for language in _LANGUAGES if not language.isdisjoint(differing)))
    first, second = _marked(one, negations), _marked(other, negations)
    # A claim may rightly omit a negated clause of its source. So if the source has several clauses, its negation
    # counts only if nearly all the words around it are in the claim.
    one_clause = len({*second} - {*first, _NOT}) < REACH and not _CLAUSE.search(other)
    return _negates(first, second, ALIGNED) or _negates(second, first, ALIGNED if one_clause else SAME_STATEMENT)


def _spelt_out(sentence: str) -> tuple[str, list[str]]:
    """The folded sentence without contractions, and its words."""
    text = fold(sentence).replace("’", "'").replace("n't", " not").replace(" n'", " ne ")
    if opening := _ANSWER_WORD.match(text):
        text = text[opening.end() :]
    return text, text.encode(errors="replace").translate(_PUNCTUATION).decode().split()


def _prefixed(negated: list[str], plain: list[str], added: set[str], dropped: set[str]) -> bool:
    """Whether "is possible" became "is impossible": one word gained a negative prefix, in the same place."""
    for word in added:
        if word.startswith(_PREFIXES):
            for base in dropped.intersection(map(word.removeprefix, _PREFIXES)):
                if len(base) > 3 and negated[: negated.index(word)][-1:] == plain[: plain.index(base)][-1:]:
                    return True
    return False


def _affixes(text: str) -> int:
    return 0 if text.isascii() and not _PLAIN_AFFIXES.search(text) else len(_AFFIXES.findall(text))


def _marked(text: str, negations: set[str]) -> list[str]:
    """The sentence's stems, with one word for every form of negation."""
    text = _AUXILIARY.sub("", _ONLY.sub("", text))
    tokens = words(_AFFIXES.sub(f" {_NOT} ", text) if _affixes(text) else text)
    return [_NOT if word in negations else word[:4] for word in tokens]


def _negates(negated: list[str], plain: list[str], share: float) -> bool:
    """Whether `plain` states, without negation, over this share of the words around a negation in `negated`."""
    if _NOT not in negated:
        return False
    denied = {word for at, mark in enumerate(plain) if mark == _NOT for word in _around(plain, at)}
    # In a script without spaces, a negation shifts the n-grams, so the joined text is searched.
    stated = "".join(plain) if pattern(ABUGIDA).match(max(negated)) else plain
    for at, mark in enumerate(negated):
        if mark == _NOT:
            around = _around(negated, at)
            if sum(word in stated for word in around) > share * len(around) and around.isdisjoint(denied):
                return True
    return False


def _around(stems: list[str], at: int) -> set[str]:
    return set(stems[max(0, at - REACH) : at + REACH + 1]) - {_NOT}
