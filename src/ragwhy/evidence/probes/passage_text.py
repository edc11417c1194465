"""Probes for passages that are still retrieved, but whose text was cut differently, damaged or edited."""

from collections import Counter
from collections.abc import Collection, Iterator
from statistics import fmean, median

import numpy as np

from ragwhy.core.text import STOPS, clip, squash
from ragwhy.evidence.case import Case, Pair
from ragwhy.evidence.finding import FEW, WEAK, Finding, Specificity, count, example, fit_from, newly, out_of, probe
from ragwhy.evidence.passages.edits import LONGEST_HEADING
from ragwhy.evidence.passages.repair import repair
from ragwhy.evidence.passages.versions import CLIPPED, MASKED, Twins, sort_versions
from ragwhy.evidence.results import Chart, Example
from ragwhy.evidence.weighing import MOST

SIMILAR_SIZE = 0.75  # Two sizes are similar if the smaller is more than this share of the larger.
# Each key is a part of the description of one kind of damage.
_DAMAGE_FIXES = {
    "UTF-8": "read and store the documents as UTF-8, then index them again.",
    "undecoded": "decode the text once, before it is chunked.",
    "markup": "extract the text from the markup before it is chunked.",
    CLIPPED: "look for a limit on a passage's length: in the store's schema, the loader or the prompt builder.",
    MASKED: "check the step that redacts or anonymises the documents.",
}


@probe(
    "retrieval",
    specificity=Specificity.INDIRECT,
    fix="split on sentences or headings again, not at a fixed width.",
    test="index the new chunks with the old embedder, or the reverse",
)
def chunking(case: Case) -> Iterator[Finding]:
    """The same source text is cut differently, or has lost its headings."""
    versions = case.once(sort_versions)
    if len(recut := versions.recut) < FEW:
        return
    was, now = (median(map(len, pool)) for pool in (case.old_pool, case.new_pool))
    ragged_was, ragged = _ending_mid_sentence(case.old_pool), _ending_mid_sentence(case.new_pool)
    headless = [twin.old for passage, twin in recut.items() if _lost_heading(twin.old, passage)]
    sizes, fix = f"the median chunk's size went from {was:.0f} to {now:.0f} characters", ""
    if len(headless) > MOST * len(recut) and now > MOST * was:
        summary = f'chunks lost their headings, such as "{clip(headless[0].splitlines()[0], 40)}"'
        fix = "put the title or heading back in front of each chunk."
    elif 1 - ragged < MOST * (1 - ragged_was):
        summary = f"{ragged:.0%} of chunks now end in mid-sentence (it was {ragged_was:.0%}), and {sizes}"
    elif min(was, now) > SIMILAR_SIZE * max(was, now):
        summary, fix = f"the same text is cut in other places; {sizes}", "restore the splitter and its settings."
    else:
        summary, fix = sizes, f"put the chunk size back to about {was:.0f} characters, or adjust top-k to match."
    # A new chunker replaces the old chunks. Excerpts that arrive beside them are new documents.
    replaced = len({twin.old for twin in recut.values()})
    intact = len({p for pair in case.examined for p in pair.old} & case.new_pool) + len(versions.same)
    yield Finding(
        mask=case.list_changed,
        summary=summary,
        evidence=[f"{len(recut)} of {versions.passages} passages examined are the baseline's text, cut differently."],
        chart=Chart("Size of the chunks retrieved", [("median characters", round(was), round(now))]),
        example=lambda pair: _side_by_side(case, recut, pair, "its passage was cut differently"),
        fit=fit_from(replaced, WEAK * intact),
        fix=fix,
    )


def _ending_mid_sentence(passages: Collection[str]) -> float:
    return fmean(passage.rstrip(" \n\"'”)*")[-1:] not in STOPS for passage in passages)


def _lost_heading(old: str, new: str) -> bool:
    """Whether the first line is gone, and the body now opens the chunk."""
    heading, _, body = old.partition("\n")
    if not body.strip() or len(heading) >= LONGEST_HEADING:
        return squash(old).endswith(squash(new)) and len(new) > SIMILAR_SIZE * len(old)
    is_wrapped_sentence = body.lstrip()[:1].islower()
    has_heading = squash(heading) in squash(new)[: 2 * LONGEST_HEADING]
    return not (is_wrapped_sentence or has_heading) and squash(new)[:20] in squash(body)[:LONGEST_HEADING]


@probe(
    "retrieval",
    fix="check which version of the documents was indexed. If the new facts are right, update the references.",
    test="compare one of these passages with its source document",
)
def changed_facts(case: Case) -> Iterator[Finding]:
    """Nearly the same passages now state other facts."""
    versions = case.once(sort_versions)
    if edited := versions.edited:
        swaps = [swap for twin in edited.values() for swap in twin.edit.swaps]
        numbers = sum(any(map(str.isdigit, old + new)) for old, new in swaps)
        yield Finding(
            mask=case.extrapolate(_retrieving(case, edited)),
            summary=f"there are other facts in {count(len(edited), 'passage')}, whose text is nearly as before",
            evidence=[f"The text differs in {count(len(swaps), 'place')}, {numbers} of them in a number."],
            chart=newly("Passages examined", "other facts", len(edited), versions.passages),
            example=lambda pair: _side_by_side(case, edited, pair, "its passage changed"),
            fit=versions.prominence(edited),
        )


@probe(
    "retrieval",
    fix="compare the parser's, OCR's and text cleaner's output for one of these documents, before and after.",
    test="look one of the lost passages up in the index, and read its text",
)
def damaged_text(case: Case) -> list[Finding]:
    """Passages are garbled, clipped or empty."""
    return [*_blank(case), *_damaged(case)] if case.has_text else []


def _blank(case: Case) -> Iterator[Finding]:
    was, now = case.both(
        lambda run: np.bincount(
            run.fields.passages.rows, run.index.text_lengths(run.fields.passages.texts) == 0, len(run.rows)
        )
    )
    if (blank := case.worked & (now > was)).any():
        same = len({p.question for p in case.where(blank) if (p.before.context_ids or ()) == p.after.context_ids})
        yield Finding(
            mask=case.worked & (now != was),
            summary=f"passages come back empty, with no text, in {out_of(case, blank, case.worked, 'list')}",
            evidence=[f"In {same} of them the ids and their order are as before, so the search works."] * bool(same),
            chart=newly("Lists", "more empty passages", case.questions(blank), case.questions(case.worked)),
            example=lambda pair: example(pair, f"{now[pair.index]:g} of its {len(pair.new)} passages are empty"),
            fix="check the name of the field that holds the text, and that the store is asked to return it.",
        )


def _damaged(case: Case) -> Iterator[Finding]:
    versions = case.once(sort_versions)
    damaged = versions.damaged
    # Text in the wrong encoding can be recognised by itself, with no twin to compare it to.
    misread = _encoding_faults({passage for pair in case.examined for passage in pair.new} - case.old_pool)
    if misread and _encoding_faults({passage for pair in case.examined for passage in pair.old}):
        misread.clear()
    if not (faults := Counter(twin.edit.how for twin in damaged.values()) | misread):
        return
    (how, _), total = faults.most_common(1)[0], faults.total()
    evidence = [f"{len(damaged)} of them still match a passage of the baseline, so the documents are still there."]
    if how == CLIPPED:
        was, now = median(len(twin.old) for twin in damaged.values()), median(map(len, damaged))
        evidence = [f"Each is the start of a passage of the baseline: typically {now:.0f} of its {was:.0f} characters."]
    # A search cannot find what it cannot read, so passages in the wrong encoding may never come back.
    vanished = [pair for pair in case.examined if misread and not case.new_pool.issuperset(pair.old)]
    yield Finding(
        mask=case.extrapolate(_retrieving(case, damaged) + vanished),
        summary=f"{total} of {count(versions.passages, 'passage')} {'is' if total == 1 else 'are'} damaged: {how}",
        evidence=evidence * bool(damaged),
        chart=newly("Passages examined", "damaged", total, max(versions.passages, total)),
        example=lambda pair: _side_by_side(case, damaged, pair, how),
        fit=1 if misread else versions.prominence(damaged),
        fix=next((fix for key, fix in _DAMAGE_FIXES.items() if key in how), ""),
    )


def _encoding_faults(passages: set[str]) -> Counter[str]:
    faults = (repair(passage)[1] for passage in passages if not passage.isascii())
    return Counter(fault for fault in faults if fault and "UTF-8" in fault)


def _retrieving(case: Case, twins: Twins) -> list[Pair]:
    """The pairs that retrieve one of these passages, or used to retrieve the passage that it replaced."""
    originals, passages = {twin.old for twin in twins.values() if twin.replaced}, set(twins)
    return [pair for pair in case.examined if not (originals.isdisjoint(pair.old) and passages.isdisjoint(pair.new))]


def _side_by_side(case: Case, twins: Twins, pair: Pair, note: str) -> Example:
    """Both versions of the passage that mattered most, or else of any passage in the list that has a twin."""
    key = case.key_passage(pair)
    passages = [passage for passage in (*pair.new, *twins) if passage in twins and twins[passage].old == key]
    if passages := passages or [passage for passage in pair.new if passage in twins]:
        return example(pair, note, twins[passages[0]].old, passages[0])
    return example(pair, f"lost {case.name(key or '')}")
