"""Keyless metrics from the overlap of terms, weighted by rarity, and from aligned sentences that disagree."""

import numpy as np

from ragwhy.core.index import batches
from ragwhy.core.overlap import Array, Bag, Haystack, Mask, largest, ratio
from ragwhy.metrics.analysis import Analysis, scores
from ragwhy.metrics.answers import WORD, Answers
from ragwhy.metrics.metric import Metric
from ragwhy.metrics.overlaps import BATCH, PARAPHRASE, SAME_PASSAGE

ON_TOPIC = 0.4  # A text that holds this share of a question is about it.
RECALL_WEIGHT = 2  # Leaving out part of the reference costs this many times as much as adding to it.
ANCHORED = 0.25  # A claim with a smaller share in its passages is no paraphrase of them.


@scores(CONTEXT_RECALL := Metric("lexical_context_recall", "retrieval", "contexts and reference", sampled=False))
def _context_recall(run: Analysis) -> Array:
    return run.where(run.fields.has_passages, run.overlaps.rows.evidence_found)


@scores(CONTEXT_PRECISION := Metric("lexical_context_precision", "retrieval", "contexts and reference", sampled=False))
def _context_precision(run: Analysis) -> Array:
    """Each passage's share of the reference is divided by its rank, and the best counts. More passages cannot hurt."""
    return run.where(run.fields.has_passages, run.overlaps.rows.evidence_ranked)


@scores(PASSAGES_ON_TOPIC := Metric("passages_on_topic", "retrieval", "contexts"))
def _passages_on_topic(run: Analysis) -> Array:
    """This needs no labels. It asks only whether the subject is right, so a little overlap earns the full score."""
    return run.where(run.fields.has_passages & run.has_wording, _on_topic(run.overlaps.rows.question_found))


@scores(FAITHFULNESS := Metric("lexical_faithfulness", "generation", "answer and contexts"))
def _faithfulness(run: Analysis) -> Array:
    answers = run.answers
    size = np.sqrt(answers.bag.total(answers.counted))
    supported = ratio(answers.per_row(size * support(answers)), answers.per_row(size))
    return _of_answers(run, run.fields.has_passages, np.nan_to_num(supported))


# This is not gated, since an answer that stops restating the question scores lower without being worse.
@scores(RELEVANCY := Metric("lexical_answer_relevancy", "generation", "answer", gated=False))
def _relevancy(run: Analysis) -> Array:
    return _of_answers(run, run.has_wording, run.overlaps.rows.question_repeated)


@scores(CORRECTNESS := Metric("lexical_answer_correctness", "generation", "answer and reference"))
def _correctness(run: Analysis) -> Array:
    answers, overlap = run.answers, run.overlaps.rows
    # Extra words are not penalised if they come from the question or the passages.
    added = answers.per_row(answers.bag.total(answers.counted & answers.terms.unsourced & ~answers.terms.referenced))
    shared = recalled(run) * overlap.expected
    f_score = ratio((1 + RECALL_WEIGHT) * shared, RECALL_WEIGHT * overlap.expected + shared + added)
    return _of_answers(run, overlap.expected > 0, f_score)


@scores(
    CONTRADICTIONS := Metric(
        "contradictions", "generation", "answer, with contexts or reference", higher_is_better=False
    )
)
def _contradictions(run: Analysis) -> Array:
    sentences = run.answers.sentences
    denies = run.answers.per_row(run.answers.is_claim & (sentences.denies_passage | sentences.denies_reference)) > 0
    return run.where(run.has_answer & (run.fields.has_passages | (run.fields.reference > 0)), denies & ~run.silent)


@scores(CITATION_ERRORS := Metric("citation_errors", "generation", higher_is_better=False))
def _citation_errors(run: Analysis) -> Array:
    """Whether an answer cites a passage that is not there, or that holds much less of the claim than another does."""
    claims, ranks = run.fields.cited, run.fields.cited_ranks
    wrong, rows = np.zeros(len(ranks), bool), claims.rows
    for part in batches(np.ones(len(ranks), np.intp), BATCH // 400) if ranks else ():
        passages = run.fields.passages.take(rows[part])
        bag = Bag.of(*run.index.text_terms(claims.texts[part]), np.arange(len(passages.sizes)), run.weights)
        claim, place, shared = Haystack(run.index, passages, [bag]).find(bag).by_text()
        named = [rank in ranks[part.start + i] for i, rank in zip(claim, place - passages.starts[claim], strict=True)]
        wrong[part] = largest(claim, shared * named, len(bag.rows)) < SAME_PASSAGE * largest(
            claim, shared, len(bag.rows)
        )
    return run.where(run.has_answer & run.fields.has_passages, np.bincount(rows, wrong, len(run.rows)) > 0)


@scores(ANSWERS_ON_TOPIC := Metric("answers_on_topic", "generation"))
def _answers_on_topic(run: Analysis) -> Array:
    """An answer bears on its question if it repeats it, or is taken from a passage that does."""
    overlap = run.overlaps.rows
    relevance = _on_topic(np.maximum(overlap.question_repeated, overlap.question_in_source))
    return _of_answers(run, run.has_wording & (run.fields.reference == 0), relevance)


def support(answers: Answers) -> Array:
    """How well the passages support each sentence, from 0 to 1."""
    bag, unsourced = answers.bag, answers.terms.unsourced & answers.counted
    supported = 1 - np.nan_to_num(ratio(bag.total(unsourced), bag.total(answers.counted)))
    # A claim counts as supported once half of it is in the passages. Closer wording adds the rest of its score.
    stands = np.minimum(1, supported / PARAPHRASE) ** 2 * np.where(bag.count(unsourced & bag.figures), 0.5, 1)
    # Where the sentences are only loosely alike, a difference in polarity is too often harmless to count in a score.
    denied = answers.sentences.denies_passage & answers.sentences.restates
    return np.where(denied, 0, 0.6 * stands + 0.35 * supported + 0.05 * answers.sentences.quoted)


def invents(answers: Answers) -> Mask:
    """The invented claims: those that contradict their source, add a new number or name, or have no source."""
    bag, unsourced = answers.bag, answers.terms.unsourced & answers.counted
    anchored = (
        bag.count(~answers.terms.unsourced & ~answers.terms.asked & (answers.terms.key | answers.terms.referenced)) > 0
    )
    claimed = bag.total(answers.counted & ~answers.terms.asked)  # The question's own words prove nothing.
    baseless = (bag.total(unsourced) > (1 - ANCHORED) * claimed) & (bag.total(unsourced) >= WORD) & ~anchored
    new_fact = bag.count(unsourced & answers.terms.key) > 0
    return np.asarray(answers.is_claim & (answers.sentences.denies_passage | baseless | new_fact))


def recalled(run: Analysis) -> Array:
    """How much of its reference each answer has, less the part that it denies."""
    sentences = run.answers.sentences
    denied = ratio(
        run.answers.per_row(sentences.expected * sentences.denies_reference), run.answers.per_row(sentences.expected)
    )
    return np.asarray(ratio(run.overlaps.rows.shared, run.overlaps.rows.expected) * (1 - np.nan_to_num(denied)))


def _on_topic(share: Array) -> Array:
    return np.minimum(1, share / ON_TOPIC)


def _of_answers(run: Analysis, known: Mask, values: Array) -> Array:
    return run.where(run.has_answer & known, values * ~run.silent)
