"""Splits many texts at once into terms and sentences, in any script, with no dictionary or language setting.

A term is a word, a number or an n-gram, packed into 32 bits so that NumPy can compare it. From the highest bit: its
kind (2 bits), a hash (19), a word's fifth and sixth letters (5 each), and a mark (1).
A word's hash covers its first four letters, which stand in for its stem in languages that inflect at the end. The
next two letters tell look-alike names apart. The mark is on capitalised words, and on numbers written in digits.
"""

import unicodedata
import zlib
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ragwhy.core.numbers import GOES_ON, NUMBER, NUMBER_WORDS, canonical
from ragwhy.core.text import ABUGIDA, IDEOGRAPH, STOPS, fold, pattern

Terms = NDArray[np.uint32]
Places = NDArray[np.intp]

WORD, SHORT_WORD, FIGURE, GRAM = range(4)
KIND_SHIFT, STEM_SHIFT, MARK = 30, 11, 1
FIFTH, SIXTH = 0b11111 << 6, 0b11111 << 1

# Classes of characters. Zero stands for a character that has not been classified yet.
_OTHER, _SPACE, _CLOSER, _STOP, _HARD_STOP, _NEWLINE, _DIGIT, _LOWER, _UPPER, _HAN, _THAI, _HANGUL, _COMPOSED = range(
    1, 14
)
_CLASSES = np.zeros(0x110000, np.uint8)
_LETTERS = np.zeros(0x110000, np.uint8)  # One byte for each letter, the same in either case.
_PADDING = "\0" * 8
_PLAIN_DIGITS = 4
_DASHES = [*map(ord, "-−–")]
_ONES, _HIGH_BITS = np.uint64(0x0101010101010101), np.uint64(0x8080808080808080)
_MULTIPLIERS = np.array([0x9E3779B1, 0x85EBCA77, 0xC2B2AE3D], np.uint32)
_CLASS_PATTERNS = (
    (r"[\u0300-\u036f\u3099\u309a\u1100-\u11ff\ufb00-\ufdff\ufe70-\ufefe\uff66-\uff9f]", _COMPOSED),
    (r"[\0。！？：]", _HARD_STOP),
    (f"[{STOPS}:]", _STOP),
    (r"\n", _NEWLINE),
    (r"\s", _SPACE),
    (r"[\"'”’»)*_]", _CLOSER),
    (r"\d", _DIGIT),
    (IDEOGRAPH, _HAN),
    (ABUGIDA, _THAI),
    (r"\p{Hangul}", _HANGUL),
    (r"\p{Lu}", _UPPER),
    (r"[\p{L}\p{M}]", _LOWER),
)


class Tokens(NamedTuple):
    texts: Sequence[str]  # As given, but in NFKC if some letter was written as several characters.
    terms: Terms
    lengths: Places  # How many terms each sentence has.
    spans: NDArray[np.int32]  # Where each sentence starts and ends in its text.
    sentences: Places  # How many sentences each text has.


def tokenise(texts: Sequence[str], compose: bool = True) -> Tokens:
    joined = "\0".join(["", *texts, _PADDING])
    codes = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32)
    wide = codes.astype(np.intp)
    classes = _classify(wide)
    present = int(classes.max())
    if present == _COMPOSED:
        if compose:
            return tokenise([unicodedata.normalize("NFKC", text) for text in texts], compose=False)
        classes[classes == _COMPOSED] = _LOWER

    letters = _LETTERS.take(wide)
    del wide  # This is the largest array, and the next ones can reuse its memory.
    starts = _starts(letters != 0)
    numbers = _number_starts(joined, classes, codes)
    starts[numbers] = True
    if present >= _HAN:
        grams, gram_starts = _grams(classes, codes)
        words = np.flatnonzero(starts)
        grams[words] = _words(words, letters, classes)
        places = np.flatnonzero(starts | gram_starts)
        terms = grams.take(places)
    else:
        places = np.flatnonzero(starts)
        terms = _words(places, letters, classes)
    terms[np.searchsorted(places, numbers)] = _numbers(joined, numbers, classes, codes)

    text_starts = np.cumsum([0, *map(len, texts)]) + np.arange(1, len(texts) + 2)
    ends = _sentence_ends(classes, present >= _THAI)
    bounds = np.searchsorted(places, ends)
    lengths = np.diff(bounds, prepend=0)
    ends, bounds, lengths = (values[lengths > 0] for values in (ends, bounds, lengths))
    opening = places[bounds - lengths]
    text_of = np.searchsorted(text_starts, opening, "right") - 1
    spans = np.column_stack([opening, ends + 1]) - text_starts[text_of, None]
    return Tokens(texts, terms, lengths, spans.astype(np.int32), np.bincount(text_of, minlength=len(texts)))


def keys(terms: Terms) -> Terms:
    """What two terms must share to be the same: for words, only the stem."""
    letters = (terms >> KIND_SHIFT != WORD) * np.uint32(FIFTH | SIXTH)
    return np.asarray(terms & (letters | ~np.uint32(FIFTH | SIXTH | MARK)))


def _classify(codes: Places) -> NDArray[np.uint8]:
    classes = _CLASSES.take(codes)
    if classes.min():
        return classes
    for code in set(codes[classes == 0].tolist()):
        match = pattern("|".join(f"({source})" for source, _ in _CLASS_PATTERNS)).match(chr(code))
        kind = _CLASS_PATTERNS[match.lastindex - 1][1] if match and match.lastindex else _OTHER
        if kind in (_LOWER, _UPPER, _COMPOSED):
            plain = ord(fold(chr(code))[0])
            _LETTERS[code] = plain if plain < 128 else 128 + plain % 128
        _CLASSES[code] = kind
    return _CLASSES.take(codes)


def _starts(inside: NDArray[np.bool_]) -> NDArray[np.bool_]:
    starts = inside.copy()
    starts[1:] &= ~inside[:-1]
    return starts


def _number_starts(text: str, classes: NDArray[np.uint8], codes: Terms) -> Places:
    starts = np.flatnonzero(_starts(classes == _DIGIT))
    separated = (codes[starts - 1] == ord(".")) | (codes[starts - 1] == ord(","))
    follows = classes[starts - 2] == _DIGIT
    unsure = follows & ~separated
    separated[unsure] = [GOES_ON.match(text, at) is not None for at in starts[unsure].tolist()]
    return np.asarray(starts[~(separated & follows)])


def _numbers(text: str, starts: Places, classes: NDArray[np.uint8], codes: Terms) -> Terms:
    """The term of each number. Most are a few ASCII digits with no sign or separator, and are read as arrays."""
    window = starts[:, None] + np.arange(_PLAIN_DIGITS + 2)
    is_digit = classes[window] == _DIGIT
    inside = np.logical_and.accumulate(is_digit, axis=1)
    length, rows = inside.sum(axis=1), np.arange(len(starts))
    digits = (codes[window] - ord("0")) * inside
    plain = (
        (length <= _PLAIN_DIGITS) & ~is_digit[rows, np.minimum(length, _PLAIN_DIGITS) + 1] & (digits.max(axis=1) < 10)
    )
    plain &= ~np.isin(codes[starts - 1], _DASHES) & ~np.isin(codes[starts - 2], _DASHES)
    values = digits[plain] @ 10 ** np.arange(_PLAIN_DIGITS + 1, -1, -1) // 10 ** (_PLAIN_DIGITS + 2 - length[plain])
    distinct, which = np.unique(values, return_inverse=True)
    terms = np.empty(len(starts), np.uint32)
    terms[plain] = np.array([_figure(str(value)) for value in distinct.tolist()], np.uint32)[which]
    terms[~plain] = [_figure(_written(text, at)) for at in starts[~plain].tolist()]
    return terms


def _written(text: str, at: int) -> str:
    number = NUMBER.match(text, at)
    return (number["sign"] is not None) * "-" + number[0] if number else text[at]


@lru_cache(maxsize=2**16)
def _figure(written: str) -> int:
    return FIGURE << KIND_SHIFT | zlib.crc32(canonical(written).encode()) >> 2 | MARK


def _packed(places: Places, letters: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """Each word's first eight letters as one integer."""
    eights = np.ndarray((len(letters) - 7,), "<u8", letters, strides=(1,))[places]
    zero_bytes = (eights - _ONES) & ~eights & _HIGH_BITS
    return np.asarray(eights & ((zero_bytes & -zero_bytes) - np.uint64(1)) >> np.uint64(7) | eights * (zero_bytes == 0))


def _words(places: Places, letters: NDArray[np.uint8], classes: NDArray[np.uint8]) -> Terms:
    packed = _packed(places, letters)
    stem, rest = packed.astype(np.uint32), (packed >> np.uint64(32)).astype(np.uint32)
    hashed = stem * _MULTIPLIERS[0]
    hashed = (hashed ^ hashed >> 15) * _MULTIPLIERS[1]
    terms = hashed >> 13 << STEM_SHIFT
    # A word's last letter is left out, since it is often only an inflection.
    terms |= (rest & 31) * (rest > 0xFF) << 6 | (rest >> 8 & 31) * (rest > 0xFFFF) << 1
    terms |= classes.take(places) == _UPPER
    length = (stem > 0).astype(np.uint32) + (stem > 0xFF) + (stem > 0xFFFF)
    terms |= (stem <= 0xFFFFFF) * (SHORT_WORD << KIND_SHIFT | length << 6)
    spelt, figures, stems = _number_words()
    maybe = np.flatnonzero(stems.take(hashed >> 18))
    at = np.searchsorted(spelt, packed[maybe]) % len(spelt)
    same = spelt[at] == packed[maybe]
    terms[maybe[same]] = figures[at[same]]
    return np.asarray(terms, np.uint32)


@cache
def _number_words() -> tuple[NDArray[np.uint64], Terms, NDArray[np.bool_]]:
    """The packed number words in sorted order, their terms, and a table that quickly rules out other words."""
    codes = np.array([*map(ord, " ".join(NUMBER_WORDS) + _PADDING)])
    _classify(codes)
    letters = _LETTERS.take(codes)
    packed = _packed(np.flatnonzero(_starts(letters != 0)), letters)
    figures = np.array([_figure(str(value)) ^ MARK for value in NUMBER_WORDS.values()], np.uint32)
    hashed = packed.astype(np.uint32) * _MULTIPLIERS[0]
    stems = np.zeros(2**14, bool)
    stems[(hashed ^ hashed >> 15) * _MULTIPLIERS[1] >> 18] = True
    return np.sort(packed), figures[np.argsort(packed)], stems


def _grams(classes: NDArray[np.uint8], codes: Terms) -> tuple[Terms, NDArray[np.bool_]]:
    """For scripts without spaces: the n-gram that starts at each character, and which of them to use.

    Ideographs come in pairs and Thai letters in threes, since no spaces show the words. A Korean word's first two
    syllables are its stem.
    """
    goes_on = np.zeros(len(classes), bool)
    goes_on[:-1] = classes[:-1] == classes[1:]
    hashed = codes * _MULTIPLIERS[0]
    hashed[:-1] += codes[1:] * goes_on[:-1] * _MULTIPLIERS[1]
    han = classes == _HAN
    counts = han & goes_on | _starts(han)
    size: Terms | np.uint32 = np.uint32(0)
    if classes.max() > _HAN:
        thai, third = classes == _THAI, goes_on & np.roll(goes_on, -1)
        hashed[:-2] += codes[2:] * (thai & third)[:-2] * _MULTIPLIERS[2]
        counts |= thai & third | _starts(thai) | _starts(classes == _HANGUL)
        size = np.where(han, 0, np.where(thai, 2, 4)).astype(np.uint32)
    hashed >>= 5
    hashed <<= 3
    hashed |= size | np.uint32(GRAM << KIND_SHIFT)
    return hashed, counts


def _sentence_ends(classes: NDArray[np.uint8], has_thai: bool) -> Places:
    marks = np.flatnonzero((classes - np.uint8(_STOP) <= _NEWLINE - _STOP)[:-3])
    kind, following = classes[marks], classes[marks + 1]
    closed = (following == _CLOSER) & (classes[marks + 2] < _DIGIT)
    spaced = (following == _SPACE) | (following == _NEWLINE) | closed
    # A line break before a lower-case letter only wraps a sentence.
    ends = marks[(kind == _HARD_STOP) | np.where(kind == _STOP, spaced, following != _LOWER)]
    if has_thai:  # Thai ends its sentences with a space.
        spaces = np.flatnonzero(classes == _SPACE)
        ends = np.sort(np.append(ends, spaces[(classes[spaces - 1] == _THAI) & (classes[spaces + 1] == _THAI)]))
    return np.asarray(ends)
