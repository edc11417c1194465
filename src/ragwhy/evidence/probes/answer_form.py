"""Probes for answers that are broken whatever they say: cut off, malformed, or in another language."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator

import numpy as np

from ragwhy.core.overlap import Mask
from ragwhy.core.text import clip, words
from ragwhy.evidence.case import EXAMINED, Case, Pair
from ragwhy.evidence.finding import (
    EXCERPT,
    FEW,
    WEAK,
    Finding,
    answers,
    count,
    example,
    fit_from,
    newly,
    out_of,
    probe,
    without_numbers,
)
from ragwhy.evidence.results import Chart, Example
from ragwhy.metrics.answers import NULLS
from ragwhy.metrics.defects import leak, length_cap
from ragwhy.metrics.language import find_switches, is_gibberish, plain_words, scripts
from ragwhy.metrics.refusal_cues import cue

LEAD_IN = 16  # So many characters of an answer's opening are compared with the baseline's openings.
# Each defect has its description and its fix.
_DEFECTS = {
    "empty": ("are empty", "look for a swallowed error, a content filter, or reasoning that uses up the token limit."),
    "looping": ("repeat themselves", "check the stop tokens, the repetition penalty, and how a stream is joined."),
    "leaking": ("leak raw output", ""),
    "asking": ("are only a question", "check that the model's answer is returned, and not the rewritten query."),
    "running on": ("go on with questions of their own", "check the stop sequences and the chat template."),
    "gibberish": ("are gibberish", "check the temperature, and that the tokenizer and the weights belong together."),
}
# Matches what error messages contain and answers seldom do: a "Label: " prefix, an HTTP status or an identifier.
_MACHINE_MADE = re.compile(r"^\W*\w+(?: \w+)?: |\b[45]\d\d\b(?![-. ]?\d)|[a-z]_[a-z]|[a-z]{3}[A-Z][a-z]{3}")


@probe(
    "generation",
    fix="look for a new stop sequence, a prompt that asks for brevity, or code that keeps only the first part.",
    test="see whether the model's raw reply goes on",
)
def truncated_answers(case: Case) -> Iterator[Finding]:
    """Answers stop early."""
    was, now = np.array([(len(pair.old_answer), len(pair.new_answer)) for pair in case.pairs]).T

    def lengths(mask: Mask) -> tuple[str, Chart]:
        old, new = round(np.median(was[mask])), round(np.median(now[mask]))
        chart = Chart("Length of these answers", [("median characters", old, new)])
        return f"their median went from {old} characters to {new}", chart

    before, after = case.both(lambda run: run.defects == "cut off")
    after = (after & ~_stock_replies(case, case.where(after))) | case.once(cut_to_a_lead_in)
    broken = case.answered & (before != after)
    if (cut := broken & after).any():
        cap = length_cap([pair.new_answer for pair in case.where(cut)[:EXAMINED]])
        unfinished, (medians, chart) = f"{count(case.questions(cut), 'answer')} break off unfinished", lengths(cut)
        yield Finding(
            mask=broken,
            summary=f"answers stop at about {cap}" if cap else unfinished,
            evidence=[f"{out_of(case, cut, case.answered, 'answer')} are cut off; {medians}."],
            chart=chart,
            example=_ending,
            # Answers that are as long as they were have lost nothing, however they end.
            fit=fit_from((now < was)[cut].sum(), WEAK * (now >= was)[cut].sum()),
            fix="raise the limit on output tokens, and check for code that slices the answer."
            if cap
            else "check the stop sequences, and whether a stream is closed before its end.",
            # Clipped passages also cut answers short, so retrieval must be ruled out unless many stop at one length.
            needs=None if cap else case.evidence_kept,
        )

    # An answer can look finished, and still be only the start of the baseline's.
    changed = case.where(case.answer_changed & case.attempted)
    shorter = case.mask(pair for pair in changed if _is_the_start(pair.new_answer, pair.old_answer))
    longer = case.mask(pair for pair in changed if _is_the_start(pair.old_answer, pair.new_answer))
    if case.questions(shorter) >= FEW:
        medians, chart = lengths(shorter)
        yield Finding(
            mask=shorter | longer | broken,
            summary=f"{count(case.questions(shorter), 'answer')} end earlier than they did",
            evidence=[f"{case.questions(shorter & ~after)} of them look finished; {medians}."],
            chart=chart,
            example=_ending,
            fit=fit_from(shorter.sum(), longer.sum()),
            needs=case.same_evidence_and_rank,
        )


def _stock_replies(case: Case, pairs: list[Pair]) -> Mask:
    """Canned replies, which several questions get. They are not cut off, unless a baseline answer starts with one."""
    times = Counter(answer for _, answer in {(pair.question, pair.new_answer) for pair in pairs})
    starts = {pair.new_answer for pair in pairs if pair.old_answer.startswith(pair.new_answer)}
    return case.mask(pair for pair in pairs if times[pair.new_answer] >= FEW and pair.new_answer not in starts)


def cut_to_a_lead_in(case: Case) -> Mask:
    """Answers that look like refusals because they were cut off within an opening such as "According to the"."""
    before, after = case.both(lambda run: run.answers.refused)
    if not (suspects := case.where(case.answered & after & ~before)):
        return case.mask([])
    openings = sorted(" ".join(words(pair.old_answer)) for pair in case.where(case.answered & ~before)[:EXAMINED])

    def is_lead_in(pair: Pair) -> bool:
        start = " ".join(words(pair.new_answer))[:LEAD_IN]
        following = "".join(openings[bisect_right(openings, start) :][:1])
        return bool(start) and following.startswith(start) and not (pair.after.abstained or cue(pair.new_answer))

    return case.mask(filter(is_lead_in, suspects))


def _is_the_start(part: str, whole: str) -> bool:
    return len(part) < len(whole) and whole.startswith(part.rstrip(" .…"))


def _ending(pair: Pair) -> Example:
    answer = pair.new_answer
    # Examples start at the first difference, which could hide the ending, so a long rewrite is cut to its end.
    ending = answer if len(answer) < 180 or _is_the_start(answer, pair.old_answer) else f"…{answer[-160:]}"
    return example(pair, f"stops after {len(answer)} characters", pair.old_answer, ending)


@probe(
    "generation",
    fix="check the chat template, and the code that parses the reply into an answer.",
    test="read one raw reply of the model",
)
def malformed_answers(case: Case) -> list[Finding]:
    """Answers are empty, looping or gibberish, or they are tags, template tokens, raw objects or an error message."""
    return [*_defective(case), *_program_message(case)]


def _defective(case: Case) -> Iterator[Finding]:
    before, after = case.both(lambda run: np.where(np.isin(run.defects, list(_DEFECTS)), run.defects, ""))
    was, now = case.once(_in_another_language)
    if is_gibberish([pair.new_answer for pair in case.where(now & ~was)[:EXAMINED]]):
        after[now & ~was] = "gibberish"
    if not (new := case.answered & (before == "") & (after != "")).any():
        return
    defect, _ = Counter(after[new].tolist()).most_common(1)[0]
    new &= after == defect
    leaked = {(pair.question, leak(pair.after)) for pair in case.where(new) if defect == "leaking"}
    leaks = Counter(sorted(piece for _, piece in leaked if piece)).most_common(1)
    yield Finding(
        mask=case.answered & ((before == "") != (after == "")),
        summary=f"{out_of(case, new, case.answered, 'answer')} {_DEFECTS[defect][0]}",
        evidence=[f"{times} of them hold {clip(piece, 40)!r}." for piece, times in leaks],
        chart=newly("Answers", f"now {defect}", case.questions(new), case.questions(case.answered)),
        example=answers("now malformed"),
        fix=_DEFECTS[defect][1],
        # An empty answer is also how some pipelines decline.
        needs=case.evidence_kept if defect == "empty" else None,
    )


def _program_message(case: Case) -> Iterator[Finding]:
    """Several questions get the same text, which a program wrote."""
    earlier = {pair.old_answer.strip(" .") for pair in case.pairs}
    groups: dict[str, list[Pair]] = {}
    for pair in case.where(case.answer_changed & ~case.head.analysis.answers.grounded):
        groups.setdefault(without_numbers(pair.new_answer), []).append(pair)
    affected = []
    for shape, pairs in sorted(groups.items(), key=lambda item: -len(item[1])):
        text = pairs[0].new_answer.strip()
        if len({pair.question for pair in pairs}) >= FEW and text.strip(" .") not in earlier and not cue(text):
            # One identical text in another language is a program's, since a model would vary it with the question.
            is_machine_made = _MACHINE_MADE.search(text) or case.once(_in_another_language)[1][pairs[0].index]
            affected += pairs if text in NULLS or (shape and is_machine_made) else []
    if affected:
        text, mask = affected[0].new_answer.strip(), case.mask(affected)
        yield Finding(
            mask=mask,
            summary=f"{out_of(case, mask, case.answered, 'answer')} read like a program's message, not the model's",
            evidence=[f'Such as: "{clip(text, EXCERPT)}"'],
            chart=newly("Answers", "a program's message", case.questions(mask), case.questions(case.answered)),
            example=answers("not an answer"),
            fix="find the code that returns this in place of an answer, such as a handler that hides an error.",
            needs=case.evidence_kept if text in NULLS else None,  # A prompt may ask for "None" if evidence is missing.
        )


@probe(
    "generation",
    fix="tell the model to answer in the question's language, and check the language of the prompt itself.",
    test="read a few of these answers",
)
def wrong_language(case: Case) -> Iterator[Finding]:
    """Answers switch language."""
    before, after = case.once(_in_another_language)
    if not (switched := case.where(after & ~before)[:EXAMINED]):
        return
    was = sum((scripts(pair.before.question) for pair in switched), Counter[str]()).most_common(1)
    now = sum((scripts(pair.new_answer) for pair in switched), Counter[str]()).most_common(1)
    common = Counter(word for pair in switched for word in dict.fromkeys(plain_words(pair.new_answer))).most_common(4)
    evidence = f"Their commonest words are: {', '.join(word for word, _ in common)}."
    if was and now and was[0][0] != now[0][0]:
        evidence = f"They are in {now[0][0]} script, and the questions are in {was[0][0]}."
    yield Finding(
        mask=before != after,
        summary=f"{out_of(case, after & ~before, case.answered, 'answer')} switched to another language",
        evidence=[evidence],
        example=answers("now in another language"),
    )


def _in_another_language(case: Case) -> tuple[Mask, Mask]:
    return find_switches(case.baseline.analysis, case.partners, case.head.analysis, np.arange(len(case.pairs)))
