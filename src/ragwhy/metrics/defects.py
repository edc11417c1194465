"""Finds answers that are empty, looping, leaking markup or templates, asking questions or cut off."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median, quantiles
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ragwhy.core.index import TextIndex, batches
from ragwhy.core.overlap import Mask, Weights, firsts
from ragwhy.core.progress import tracked
from ragwhy.core.run import Row
from ragwhy.core.text import IDEOGRAPH, LETTER, STOPS, UNSPACED, pattern, squash, words
from ragwhy.core.tokens import Places, keys
from ragwhy.metrics.answers import Answers
from ragwhy.metrics.citations import strip_citations
from ragwhy.metrics.overlaps import Fields

Defect = Literal["", "empty", "looping", "leaking", "asking", "running on", "cut off"]

_STYLING = (
    "a|b|i|p|s|u|br|dd|dl|dt|em|hr|ul|ol|li|td|th|tr|del|dfn|div|img|ins|kbd|pre|sub|sup|var|abbr|cite|code|font|mark"
    "|samp|span|small|table|tbody|thead|strong|blockquote|h[1-6]"
)
_LEAK = (
    rf"</?(?!(?:{_STYLING})\b)\p{{L}}[\w:-]{{0,30}}(?: \w+=[^<>\n]{{0,80}})?/?>"  # tags
    r"|<[|｜][^<>\n]{1,40}[|｜]>|\[/?(?:INST|SYS|PAD|UNK|SEP|CLS|EOS|TOOL_CALLS)\]"  # chat template tokens
    r"|\{\{[^{}\n]{1,60}\}\}|\{%[^\n]{1,60}%\}|(?<![/\w])\$?\{[a-z_]{3,30}\}|%\(\w+\)s"  # unfilled placeholders
    r"|^\W{0,3}(?:json\s*)?[\[(]?\s*\{\s*(?P<key>[\"']\w+[\"'])\s*:|^[\[(]['\"].*['\"],?[\])]$"  # serialised
    r"|^b['\"]|^data: ?\{"  # bytes and stream events
    r"|^\[?(?:\w+\()?\w+=['\"\[{]|\[object \w+\]|<[\w. ]+ at 0x\p{AHex}+>|Traceback \(most recent"  # raw objects
    r"|(?m:^(?:#{1,3} ?)?(?i:assistant|human|user|system|thought|action input):|^### (?:Response|Instruction):)"
    r"|(?:\\u\p{AHex}{4}|\\x\p{AHex}{2}|%\p{AHex}{2}\w*%\p{AHex}{2})|[Ġ▁\ufffd\x00-\x08]|[ÃÐÑ][\x80-¿]|â€"  # encodings
    r"|[^<\[{$%\\TĠ▁\ufffd\x00-\x08ÃÐÑâ\n]+(*SKIP)(*FAIL)"  # for speed: jump to where one of the above can start
)
_MAY_LEAK = re.compile(r"[<\[{%\\=:Ġ▁\ufffd\x00-\x08ÃÐÑâ]|\(['\"m]|b['\"]")  # A quick test that clears most answers.
_FENCED_OBJECT = re.compile(r"```\w*\s*\[?\s*\{")
_CODE = r"(?s)```.*?```|~~~.*?~~~|`[^`\n]{1,300}`|\n(?:\n(?: {4}|\t)[^\n]*)+"
_BRACKETED = re.compile(r"[(\[{（][^()\[\]{}（）\n]{1,120}[)\]}）]")
_SAID_AGAIN = re.compile(r"(?!\d\d)(.{2,80}?)(?=\1)")
_TRAILING = r"(?r)[\s\"'”’»」』*_~\p{So}\p{Sk}\p{Cf}\ufe0f]*+\Z"
_NOT_PROSE = re.compile(r" {4}|\t|\s*(?:[-*+•–>#|`]|\d+[.)]|[^:：]{1,25}[:：][^:：]{0,80}$)")
_MID_WORD = f"{LETTER}{{2}}|{UNSPACED}{{2}}"
_ELLIPSES = ("...", "…")
_DANGLING = (*",，、(（[-–:：", *_ELLIPSES)
_SAMPLE = 300  # Doubled pieces are looked for in this many of an answer's letters.
_TAIL = 24  # This many of an answer's last characters are looked for in its passages.
_SHORTEST_CUT = 5  # An answer of fewer words is a bare phrase, and needs no full stop.


def find_defects(
    rows: Sequence[Row], index: TextIndex, weights: Weights, fields: Fields, answers: Answers
) -> NDArray[np.object_]:
    """Each row's Defect. Array tests clear most answers, and only the rest are read one by one."""
    texts = [(row.answer or "").strip() for row in rows]
    lengths = np.fromiter(map(len, texts), np.intp, len(texts))
    answered = np.array([row.answer is not None and not row.error for row in rows], bool)
    repetitive = _repetitive(index, fields.answer)
    odd = repetitive | (lengths < 12)
    odd |= np.array([_MAY_LEAK.search(text) is not None for text in texts], bool)
    odd |= lengths > 2 * index.sizes[fields.passages.texts].min(initial=10**9).clip(60) + index.sizes[fields.question]
    defects = np.full(len(rows), "", object)
    for i in tracked("Checking the answers' form", np.flatnonzero(odd & answered).tolist()):
        defects[i] = _malformed(rows[i], texts[i], repetitive[i])
    defects[[i for i, text in enumerate(texts) if _written_twice(text)]] = "looping"
    defects[(defects == "") & answers.only_asks] = "asking"
    defects[(defects == "") & answers.runs_on] = "running on"

    whole = np.flatnonzero((lengths > 0) & answered & (defects == "") & ~answers.refused & ~answers.signed_off)
    unstopped = [i for i in whole.tolist() if texts[i][-1] not in STOPS or texts[i].endswith("...")]
    longest = lengths[list(set(whole.tolist()).difference(unstopped))].max(initial=0)
    endings = {i: _ending(rows[i], texts[i], longest) for i in tracked("Checking the answers' endings", unstopped)}
    kinds = Counter(endings.values())
    usually_closes = len(whole) - len(unstopped) + kinds["stopped"] > kinds["open"]
    unclosed = [i for i, ending in endings.items() if ending in ("open", "cut")]
    # An answer that ends in a word such as "of" or "the" was cut off.
    ending_in_word = fields.answer[[i for i in unclosed if texts[i][-1].isalpha()]]
    dangling = (weights.of(index.terms[index.text_starts[ending_in_word + 1] - 1]) < 0.1).sum()
    widespread = kinds["cut"] > kinds["open"] or dangling >= max(4, 0.2 * len(unclosed))
    open_means_cut = usually_closes or widespread or length_cap([texts[i] for i in unclosed]) is not None
    defects[[i for i in unclosed if open_means_cut or endings[i] == "cut"]] = "cut off"
    # If many answers have the run's greatest length and end differently, a character limit cut them off.
    at_limit = whole[lengths[whole] >= max(30, lengths.max(initial=0)) - 1]
    if len(at_limit) >= len(rows) / 8 and len({texts[i][-4:] for i in endings.keys() & at_limit.tolist()}) >= 5:
        defects[at_limit] = "cut off"
    return defects


def _repetitive(index: TextIndex, answers: Places) -> Mask:
    """A quick test for loops: a quarter of the terms are repeats, or the terms are too long to be words."""
    sizes, repeats = index.text_lengths(answers), []
    for part in batches(sizes, 10**5):
        terms, counts = index.text_terms(answers[part])
        stems = keys(terms) >> 1
        pairs: Places = np.repeat(np.arange(len(counts)) << 32, counts) | stems * np.uint32(31) + np.roll(stems, 1)
        echoes = pairs[(stems == np.roll(stems, 1)) | (stems == np.roll(stems, 2))]
        pairs.sort()
        repeats.append(np.bincount(np.append(pairs[~firsts(pairs)], echoes) >> 32, minlength=len(counts)))
    return np.asarray((4 * np.concatenate(repeats) + 4 >= sizes) | (index.sizes[answers] > 12 * sizes))


def length_cap(answers: list[str]) -> str | None:
    """The length that most of these answers have, which suggests a limit; None if their lengths vary."""
    if len(answers) < 4:
        return None
    spreads = []
    for unit, lengths in (("characters", [*map(len, answers)]), ("words", [len(words(a)) for a in answers])):
        low, *_, high = quantiles(lengths, n=8, method="inclusive")
        spreads.append(((high - low) / max(median(lengths), 1), f"{median(lengths):.0f} {unit}"))
    spread, cap = min(spreads)
    return cap if spread <= 0.4 else None


def leak(row: Row) -> str | None:
    """The first tag, template or raw object in an answer that did not come from its question, passages or reference."""
    answer = (row.answer or "").strip()
    if not _MAY_LEAK.search(answer):
        return None
    # Code is a valid answer, so it is skipped. But a reply that is just one fenced JSON object is leaked output.
    prose = answer if _FENCED_OBJECT.match(answer) else pattern(_CODE).sub("code", answer)
    sources = (row.question, row.reference or "", *(row.contexts or ()))
    for match in pattern(_LEAK).finditer(prose):
        if not any((match["key"] or match[0]) in text for text in sources):
            return match[0]
    return None


def _malformed(row: Row, answer: str, repetitive: bool) -> Defect:
    if not any(map(str.isalnum, strip_citations(answer) if len(answer) < 12 else answer)):
        return "" if row.abstained else "empty"
    if leak(row) or _echoes_prompt(row, answer):
        return "leaking"
    if not repetitive:
        return ""
    # Bullets may all cite one source, and a heading's anchor repeats the heading.
    prose = _BRACKETED.sub(" ", strip_citations(answer))
    return "looping" if _loops(prose, " ".join([row.reference or "", *(row.contexts or ())])) else ""


def _written_twice(answer: str) -> bool:
    """Compares characters, since the two copies may run together. A single word such as "2020" does not count."""
    return answer == 2 * answer[: len(answer) // 2] and not answer.isalnum() and any(map(str.isalpha, answer))


def _loops(answer: str, source: str) -> bool:
    """Quoting a passage that was retrieved several times, or that repeats itself, is not a loop."""
    tokens = words(answer.partition("\n>")[0])  # An answer may go on to quote the sentence that it used.
    if _doubled(tokens, source):
        return True
    if not _repeats(tokens):
        return False
    phrase, times = _phrases(tokens).most_common(1)[0]
    return times > _phrases(words(source))[phrase]


def _doubled(tokens: list[str], source: str) -> bool:
    """Whether a streaming bug repeated the whole answer, each chunk of it, or the text so far."""
    letters = "".join(tokens)
    half = letters[: len(letters) // 2]
    twice = letters == 2 * half and len(half.encode()) >= 3
    pieces = [half] if twice else _SAID_AGAIN.findall(letters[:_SAMPLE]) if len(letters) >= 12 else []
    enough = 0.3 * min(len(letters), _SAMPLE)
    if sum(map(len, pieces)) <= enough:
        return False
    source_letters = "".join(words(source))
    if twice and len(set(tokens)) == 1 and half not in source_letters:  # A name such as "Bora Bora" is no loop.
        return False
    return sum(len(piece) for piece in pieces if 2 * piece not in source_letters) > enough


def _echoes_prompt(row: Row, answer: str) -> bool:
    whole = {passage for passage in row.contexts or () if 60 < len(passage) < len(answer) and passage.strip() in answer}
    return len(whole) >= (2 if row.question in answer and not any(row.question in p for p in whole) else 4)


def _phrases(tokens: list[str]) -> Counter[tuple[str, ...]]:
    return Counter(zip(tokens, tokens[1:], tokens[2:], tokens[3:], strict=False))


def _repeats(tokens: list[str]) -> bool:
    if len(set(tokens)) > 0.85 * len(tokens):
        return False
    phrases = _phrases(tokens)
    return sum(times for times in phrases.values() if times >= 3) > max(5, 0.25 * phrases.total())


def _ending(row: Row, answer: str, longest: int) -> Literal["stopped", "closed", "open", "cut"]:
    """An answer has a full stop, is visibly whole without one, merely lacks one, or visibly breaks off."""
    whole = _trim(answer)
    text = _trim(strip_citations(answer))
    if not text or (text.rstrip(")）")[-1:] in STOPS and not text.endswith("...")):
        return "stopped"
    tail = squash(text.rstrip(".…"))[-_TAIL:]
    reference = _trim(squash(row.reference or "")).rstrip(STOPS)
    if reference and (reference.endswith(tail) or tail.endswith(reference)):
        return "closed"
    following = _what_follows(tail, row.contexts or []) or _what_follows(tail[-8:], row.contexts or [])
    if any(not rest or rest[0] in STOPS for rest in following):
        return "closed"
    if text.endswith(_ELLIPSES) and not following and len(answer) < longest:
        return "closed"  # An answer cut by a length limit would be among the longest, so this ellipsis is style.
    if text == whole and text.endswith(_DANGLING):
        return "cut"
    if text != whole or text.endswith((")", "）", "]", "|", "}", ">", "```", "~~~")):
        return "closed"
    if len(words(text)) - len(pattern(IDEOGRAPH).findall(text)) / 2 < _SHORTEST_CUT:  # two ideographs make a word
        return "closed"
    if following and all(pattern(_MID_WORD).match(tail[-1] + rest) for rest in following):
        return "cut"
    if following and pattern(UNSPACED).match(tail[-1]) and any(rest[0] == " " for rest in following):
        return "closed"  # Thai ends its sentences with a space
    return "closed" if ("\n" in text or text[0] in "-*•") and _NOT_PROSE.match(text.rpartition("\n")[2]) else "open"


def _trim(text: str) -> str:
    trailing = pattern(_TRAILING).search(text)
    return text[: trailing.start()] if trailing else text


def _what_follows(tail: str, passages: list[str]) -> list[str]:
    """The next characters, in each passage line that holds the tail."""
    pieces = tail.split()
    longest, end = max(pieces, key=len, default=""), tail[-4:].strip()
    holding = [passage for passage in passages if longest in passage and end in passage]
    lines = (squash(line) for text in holding for line in text.splitlines() if all(map(line.__contains__, pieces)))
    return [_trim(line.rpartition(tail)[2])[:2].lstrip("\"'”’»)") for line in lines if tail and tail in line]
