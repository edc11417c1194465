"""Says how a head passage differs from a baseline passage: not at all, in where it is cut, by damage, or in a fact.

The two are compared as skeletons, which keep only their letters and digits.
"""

from collections import Counter
from typing import Literal

import regex
from msgspec import Struct
from rapidfuzz.distance import Indel, Postfix, Prefix

from ragwhy.core.text import squash, words
from ragwhy.evidence.passages.repair import repair, skeleton

Relation = Literal["same", "recut", "damaged", "edited"]

# These are sizes in bytes of UTF-8, which make a word about equally long in any script.
ANCHOR = 12  # About two words. A shorter match may be chance.
WORD = 4  # A shorter difference at an edge may be a word that a cut split.
CLAUSE = 5 * ANCHOR  # An unbroken match of this size is more than a stock phrase.
PARTICLE = range(2, 7)  # The size of a word such as "not".
# These are sizes in characters.
LONGEST_FACT = 50  # A longer replacement is other text, not another fact.
LONGEST_HEADING = 200  # A longer first line is a paragraph.
MISREADING = 2  # One error of OCR changes so many letters, as "rn" for "m" does.
# These are counts.
SPLIT_WORDS = 4  # Two cuts that fall inside words can make so many new words.
SCATTERED = 3  # Texts with this many gaps between shared stretches are one passage, even if their edges differ.
SCRAP = 20  # If one text's edge is this many times shorter than the other's, it is an artefact of the alignment.
# These are shares of a text.
ALIKE = 0.62  # Unrelated texts of one language have fewer letters in common, in order.
MOSTLY = 0.75  # With this much in common, the rest is a change within one passage.
OVERLAP = 0.45  # Different passages on one subject share less than this in whole stretches.
RESPELT, RESPELT_IF_CUT = 0.05, 0.15  # If more of the words changed, it is damage and not tidying, as of hyphens.
_similarity = Indel.normalized_similarity
_DIGITS = regex.compile(r"\d+")


class Edit(Struct):
    relation: Relation
    how: str = ""
    swaps: list[tuple[str, str]] = []  # The pieces that were replaced, as skeletons.


def compare(old: str, new: str) -> Edit | None:
    """How the new passage differs from the old, or None if they are unrelated."""
    if squash(old) == squash(new):
        return Edit("same", "white space")
    repaired, damage = repair(new)
    if damage and damage != repair(old)[1] and (edit := _compare(old, repaired)) and edit.relation != "edited":
        if edit.relation == "recut" and "UTF-8" not in damage and edit.how != "extended":
            return edit  # This is not damage: new chunk boundaries may take in text that always had tags or escapes.
        # Tags around text that is whole are only a change of style.
        return Edit("same", "markup") if "markup" in damage and _terms(old) <= _terms(new) else Edit("damaged", damage)
    return _compare(old, new)


def _compare(old: str, new: str) -> Edit | None:
    old, new = _without_shared_heading(old, new)
    before, after = skeleton(old), skeleton(new)
    renumbered = before != after and _DIGITS.sub("", before) == _DIGITS.sub("", after)
    if renumbered and _keeps_numbers(old, new):
        numbers = zip(_DIGITS.findall(old), _DIGITS.findall(new), strict=False)
        return Edit("edited", swaps=[(was, now) for was, now in numbers if was != now])
    if before and after and (after in before or before in after):
        return _same_letters(old, new)
    if len(before) == len(after) > ANCHOR and sorted(before) == sorted(after):
        return Edit("damaged", "words or lines out of order")
    gaps = _gaps(before, after)
    if gaps is None:
        return Edit("damaged", "many letters garbled") if _similarity(before, after) >= ALIKE else None
    start, *inside, end = gaps
    # Differing starts or ends conflict, unless one text merely starts earlier or ends later than the other.
    clashes = [
        edge
        for edge, overlaps in ((start, str.endswith), (end, str.startswith))
        if not (overlaps(*edge) or overlaps(*edge[::-1])) and max(map(_size, edge)) < SCRAP * min(map(_size, edge))
    ]
    alike = [edge for edge in clashes if _similarity(*edge) >= ALIKE]
    differing = any(min(map(_size, edge)) >= (ANCHOR if inside else WORD) for edge in clashes if edge not in alike)
    if _similarity(before, after) >= MOSTLY and all(len(max(e, key=len)) <= LONGEST_FACT for e in clashes):
        inside += clashes
    elif differing and len(inside) < SCATTERED:
        return None
    else:
        inside += alike
    return _classify(inside, _keeps_numbers(old, new)) if inside else Edit("recut", "shifted")


def _keeps_numbers(old: str, new: str) -> bool:
    """Whether both texts have about as many numbers, which means that numbers were replaced, not dropped or added."""
    was, now = len(_DIGITS.findall(old)), len(_DIGITS.findall(new))
    return min(was, now) >= ALIKE * max(was, now)


def _terms(text: str) -> set[str]:
    return set(words(text))


def _size(text: str) -> int:
    return len(text.encode())


def _without_shared_heading(old: str, new: str) -> tuple[str, str]:
    heading, _, body = old.partition("\n")
    heading, rest = squash(heading), squash(new)
    if not (body.strip() and 0 < len(heading) < LONGEST_HEADING):
        return old, new
    if rest.startswith(heading) and rest != heading:
        return body, rest[len(heading) :]
    shortened, _, rest = new.partition("\n")
    return (body, rest) if rest.strip() and heading.startswith(squash(shortened)) else (old, new)


def _same_letters(old: str, new: str) -> Edit:
    """Classify an edit where one skeleton contains the other: re-chunking, or damage to spaces and accents."""
    before, after = skeleton(old), skeleton(new)
    inner, outer = (_terms(new), _terms(old)) if after in before else (_terms(old), _terms(new))
    lost = len(_terms(old) - _terms(new)) if before == after else len(inner - outer) - SPLIT_WORDS
    if lost > (RESPELT if before == after else RESPELT_IF_CUT) * len(inner):
        spacing = len(new.split()) / len(after) / (len(old.split()) / len(before)) - 1
        how = "spaces lost" if spacing < 0 else "words split apart"
        return Edit("damaged", how if abs(spacing) > RESPELT else "accents or signs lost")
    if before == after:
        return Edit("same", "case or punctuation")
    if before in after:
        return Edit("recut", "extended")
    return Edit("recut", "end cut" if before.startswith(after) else "start cut" if before.endswith(after) else "part")


def _gaps(before: str, after: str) -> list[tuple[str, str]] | None:
    """What lies before, between and after the stretches that the two share; None if they share too little."""
    gaps, i, j, shared = [], 0, 0, 0
    for block in Indel.opcodes(before, after).as_matching_blocks():
        if (size := _size(before[block.a : block.a + block.size])) >= ANCHOR:
            gaps.append((before[i : block.a], after[j : block.b]))
            i, j, shared = block.a + block.size, block.b + block.size, shared + size
    gaps.append((before[i:], after[j:]))
    if not shared:
        return None
    start, *between, end = (_trim(*gap) for gap in gaps)
    inside = [gap for gap in between if any(gap)]
    # One unbroken match suggests overlapping chunks. Several may only mean a common subject, so they need more text.
    enough = OVERLAP * min(_size(before), _size(after))
    differing = sum(min(map(_size, gap)) * (1 - _similarity(*gap)) for gap in inside)
    if shared < (enough if inside else min(enough, CLAUSE)) or differing > (1 - MOSTLY) * shared:
        return None
    return [start, *inside, end]


def _trim(old: str, new: str) -> tuple[str, str]:
    """A gap without the letters that both sides share at its edges, which the alignment left in it."""
    start = Prefix.similarity(old, new)
    end = Postfix.similarity(old[start:], new[start:])
    return old[start : len(old) - end], new[start : len(new) - end]


def _classify(gaps: list[tuple[str, str]], keeps_numbers: bool) -> Edit:
    kinds = [_gap_kind(old, new, keeps_numbers) for old, new in gaps]
    swaps = [gap for gap, kind in zip(gaps, kinds, strict=True) if kind == "fact"]
    if 2 * len(swaps) > len(gaps):
        return Edit("edited", swaps=swaps)
    how, _ = Counter(kind for kind in kinds if kind != "fact").most_common(1)[0]
    return Edit("damaged", how)


def _gap_kind(old: str, new: str, keeps_numbers: bool) -> str:
    if _DIGITS.sub("", old) == _DIGITS.sub("", new):
        return "fact" if keeps_numbers else "digits lost"
    if not new:
        return "letters lost" if len(old) <= MISREADING else "words lost"
    if not old:
        return "fact" if _size(new) in PARTICLE else "stray text inserted"
    is_misread = max(_size(old), _size(new)) <= MISREADING or len(old) == len(new) == 1
    return "letters garbled, as by OCR" if is_misread or _similarity(old, new) >= ALIKE else "fact"
