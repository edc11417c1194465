"""Faults in how passages are found, ordered and cut off."""

from itertools import takewhile

from tests.lab.change import fault
from tests.lab.faults.held_out.tools import overlap, previous
from tests.lab.faults.tools import shuffled
from tests.lab.text import share, terms


@fault("fewer_results", at="results", sometimes=True)
def deadline_returns_partial_results(results, s):
    return results[: s.rng.choice([0, 1, 1, 2])]


@fault("fewer_results", at="results")
def router_takes_short_questions_for_small_talk(results, s):
    lengths = sorted(len(q.question) for q in s.corpus.questions)
    return [] if len(s.question.question) < lengths[int(len(lengths) * s.pick(0.25, 0.4))] else results


@fault("fewer_results", at="results")
def grader_stops_at_the_first_doubtful_passage(results, s):
    return list(takewhile(lambda p: share(terms(s.question.question), terms(p.text)) >= s.pick(0.5, 0.65), results))


@fault("matching", at="query", sometimes=True)
def chat_history_leaks_into_the_query(query, s):
    turn = previous(s)
    return " ".join([turn.question, *turn.evidence[:1], query])


@fault("matching", at="results")
def approximate_search_probes_too_few_cells(results, s):
    return [p for p in s.search(60) if not s.strikes((s.question.id, p.text), 0.35, 0.55)][: len(results)]


@fault("matching", at="index")
def vectors_stored_against_the_wrong_passages(indexer, s):
    def build(chunks):
        index = indexer(chunks)
        batches = [index.chunks[i : i + 16] for i in range(0, len(chunks), 16)]
        mixed = [shuffled(batch, s.luck(n)) if s.strikes(n, 0.5, 0.8) else batch for n, batch in enumerate(batches)]
        index.chunks = [chunk for batch in mixed for chunk in batch]
        return index

    return build


@fault("ranking", at="results")
def database_returns_rows_in_key_order(results, s):
    return sorted(results, key=lambda passage: (passage.document_id, passage.body))


@fault("ranking", at="results", sometimes=True)
def reranker_given_the_previous_question(results, s):
    turn = previous(s)
    return sorted(results, key=lambda p: (-overlap(p.text, turn.question), s.luck(p.body).random()))


@fault("ranking", at="results")
def long_context_reorder_buries_the_best(results, s):
    return results[1::2][::-1] + results[::2]
