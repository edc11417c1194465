"""Probes for what well-formed answers say: refusals, claims without support, and wrong answers."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ragwhy.core.overlap import Mask
from ragwhy.core.text import clip
from ragwhy.core.tokens import Places
from ragwhy.evidence.case import MATERIAL, Case, Pair
from ragwhy.evidence.finding import FEW, Finding, Specificity, answers, count, example, newly, out_of, probe
from ragwhy.evidence.passages.kept_evidence import claims_supported_by
from ragwhy.evidence.probes.answer_form import cut_to_a_lead_in
from ragwhy.evidence.results import Example
from ragwhy.evidence.weighing import WEAK_FIT
from ragwhy.metrics import lexical
from ragwhy.metrics.analysis import Analysis
from ragwhy.metrics.answers import WORD
from ragwhy.metrics.overlaps import PARAPHRASE

_JUDGED = "faithfulness"


@probe(
    "generation",
    specificity=Specificity.INDIRECT,
    fix="look for a stricter prompt, guardrail or threshold, and check that the passages reach the prompt.",
    test="give the model one of these questions with its passages, under the old prompt",
)
def refusals(case: Case) -> Iterator[Finding]:
    """The app declines although the evidence was retrieved."""
    before, after = case.both(lambda run: run.answers.refused)
    after = after & ~case.once(cut_to_a_lead_in)
    if not (size := case.questions(new := case.answerable & after & ~before)):
        return
    wordings = Counter(text for _, text in {(pair.question, clip(pair.new_answer, 100)) for pair in case.where(new)})
    wording, times = wordings.most_common(1)[0]
    with_evidence = f"{case.questions(new & case.evidence_kept)} of them still get the evidence that the baseline had."
    yield Finding(
        mask=case.answerable & (before != after),
        summary=f"{count(size, 'question')} that had an answer {'is' if size == 1 else 'are'} now declined",
        evidence=[with_evidence] * bool(case.new_pool) + [f'{times} × "{wording}"'] * (times > 1 and bool(wording)),
        chart=newly("Questions that had an answer", "now declined", size, case.questions(case.answerable & ~before)),
        example=answers("now declined"),
        needs=case.evidence_kept,
    )


@probe(
    "generation",
    specificity=Specificity.INDIRECT,
    fix="check that the passages reach the prompt, that it says to use only them, and the model's temperature.",
    test="search the passages for one of these claims",
)
def unsupported_claims(case: Case) -> list[Finding]:
    """Answers make claims that no passage holds, or that a passage denies."""
    checkable = case.answer_changed & case.answerable & case.has_text & case.attempted
    has_judge = any(metric.name == _JUDGED for metric in case.metrics("generation"))
    return [*_miscited(case), *(_by_the_judge if has_judge else _by_word_overlap)(case, checkable)]


def _miscited(case: Case) -> Iterator[Finding]:
    """Wrong citations, unless they only follow from changed passages or from answers that became wrong."""
    loss, correctness = (np.nan_to_num(case.loss(m.name)) for m in (lexical.CITATION_ERRORS, lexical.CORRECTNESS))
    if (wrong := loss > 0).any() and 2 * (correctness[wrong] > PARAPHRASE).sum() < wrong.sum():
        yield Finding(
            mask=loss != 0,
            summary=f"{out_of(case, wrong, case.answered, 'answer')} cite a passage that does not hold the claim",
            example=answers("a wrong citation"),
            fix="check that the prompt numbers the passages in the order in which they are returned.",
            needs=~case.list_changed,
            specificity=Specificity.DIRECT,
        )


def _by_the_judge(case: Case, checkable: Mask) -> Iterator[Finding]:
    loss = np.nan_to_num(case.loss(_JUDGED))
    yield Finding(
        mask=checkable & (loss != 0),
        summary=f"the judge finds {out_of(case, checkable & (loss > 0), case.answered, 'answer')} less well supported",
        example=lambda pair: answers(pair.after.reasons.get(_JUDGED, ""))(pair),
        needs=case.evidence_kept,
    )


def _by_word_overlap(case: Case, checkable: Mask) -> Iterator[Finding]:
    rows, baseline, head = np.flatnonzero(checkable), case.baseline.analysis, case.head.analysis
    invented = _invented(head, rows, baseline, case.partners[rows])
    was = baseline.answers.per_row(_invented(baseline, case.partners[rows], head, rows))[case.partners]
    now = head.answers.per_row(invented)
    if not (more := checkable & (now > was)).any():
        return
    denies = more & (head.answers.per_row(invented & head.answers.sentences.denies_passage) > 0)

    def show(pair: Pair) -> Example:
        claims = head.answers.wording(np.flatnonzero(invented & (head.answers.row_of == pair.index)))
        note = "a passage says otherwise" if denies[pair.index] else "no passage holds this"
        return example(pair, note, pair.old_answer, " ".join(claims) or pair.new_answer)

    with_evidence = f"{case.questions(more & case.evidence_kept)} of them had the evidence at hand."
    denied = f"In {case.questions(denies)}, a passage's sentence is negated, or has another number or name."
    what = "contradict their passages" if 2 * denies.sum() > more.sum() else "gained claims that no passage holds"
    yield Finding(
        mask=checkable & (now != was),
        summary=f"{out_of(case, more, case.answered, 'answer')} {what}",
        evidence=[with_evidence] + [denied] * bool(denies.any()),
        example=show,
        needs=case.evidence_kept,
    )


def _invented(run: Analysis, rows: Places, other: Analysis, other_rows: Places) -> Mask:
    """The sentences that neither run's passages support. Both are checked, since a model can decipher damaged text."""
    answers = run.answers
    unsourced = answers.terms.unsourced & answers.counted & ~claims_supported_by(run, rows, other, other_rows)
    weight = answers.bag.total(unsourced)
    mostly_unsourced = (weight >= WORD) & (weight > PARAPHRASE * answers.bag.total(answers.counted))
    denied = answers.is_claim & answers.sentences.denies_passage
    return np.asarray((lexical.invents(answers) & (weight > 0)) | mostly_unsourced | denied)


@probe(
    "generation",
    specificity=Specificity.REMAINDER,
    fix="check the model, its temperature and the prompt, and that every retrieved passage reaches the prompt.",
    test="read a few of these answers beside their passages",
)
def wrong_answers(case: Case) -> Iterator[Finding]:
    """Answers are wrong, although the evidence was retrieved."""
    changed, loss = case.answer_changed & case.answerable, case.stage_loss("generation")
    worse, better = changed & (loss >= MATERIAL), changed & (loss <= -MATERIAL)
    # A model that is given fewer passages may lose what no word overlap shows.
    as_many = case.mask(pair for pair in case.pairs if len(pair.new) >= len(pair.old))
    with_evidence = (
        f"{case.questions(worse & case.evidence_kept)} of the worse ones still had the evidence in their passages."
    )
    yield Finding(
        mask=changed & worse.any(),
        summary=f"{count(case.questions(worse), 'answer')} got worse, and {case.questions(better)} got better",
        evidence=[with_evidence] * case.has_text,
        example=answers("a worse answer"),
        fit=1 if case.has_text else WEAK_FIT,  # Without passages, invention and bad retrieval look the same.
        fix="" if case.has_text else "record the passages, to tell whether the search or the model is at fault.",
        needs=case.same_evidence_and_rank & as_many,
    )
    askers: dict[str, set[int]] = {}
    for pair in case.where(case.answered & ~case.both(lambda run: run.silent)[0]):
        askers.setdefault(pair.old_answer.strip(), set()).add(pair.question)
    misplaced = case.mask(
        pair
        for pair in case.where(case.answer_changed & ~case.head.analysis.answers.grounded)
        if len(questions := askers.get(pair.new_answer.strip(), ())) == 1 and pair.question not in questions
    )
    if case.questions(misplaced) >= FEW:
        yield Finding(
            mask=misplaced,
            summary=f"{out_of(case, misplaced, case.answered, 'answer')} are, word for word, "
            "the baseline's answer to another question",
            example=answers("another question's answer"),
            fix="the rows are misaligned: check how replies are matched to questions in batches, threads or a cache.",
            specificity=Specificity.DIRECT,
        )
