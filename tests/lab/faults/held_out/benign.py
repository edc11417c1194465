"""Changes that should hurt no one. The lab still measures them, and discards those that do."""

import unicodedata
from dataclasses import replace

from tests.lab.change import VIEWS, harmless
from tests.lab.faults.held_out.tools import topic, wording
from tests.lab.text import sentences


@harmless(at="answer")
def offers_a_follow_up(answer, s):
    return f"{answer} {wording(s).follow_up}"


@harmless(at="answer")
def lead_in_and_numbered_steps(answer, s):
    steps = "\n".join(f"{n}. {line}" for n, line in enumerate(sentences(answer), 1))
    return f"{wording(s).lead_in.format(topic(s.question))}:\n\n{steps}"


@harmless(at="answer")
def links_for_further_reading(answer, s):
    pages = dict.fromkeys(passage.document_id for passage in s.passages[:3])
    links = [
        f"[{n}](https://help.example.com/a/{s.luck(page).randint(10**5, 10**6)})" for n, page in enumerate(pages, 1)
    ]
    return f"{answer}\n\n{' · '.join(links)}"


@harmless(at="answer")
def existing_refusals_reworded(answer, s):
    return wording(s).clarify if s.phrases.decline in answer else answer


@harmless(at="results")
def page_footer_on_passages(results, s):
    return [replace(passage, body=f"{passage.body}\n{wording(s).footer}") for passage in results]


@harmless(at="results")
def passages_normalised_and_lowercased(results, s):
    return [replace(passage, body=unicodedata.normalize("NFKC", passage.body).lower()) for passage in results]


@harmless(at="results")
def passages_extended_by_the_next_sentence(results, s):
    def extended(passage):
        text = next((d.text for d in s.corpus.documents if d.id == passage.document_id), "")
        after = sentences(text.partition(passage.body[-40:])[2]) if passage.body else ()
        return replace(passage, body=" ".join([passage.body, *after[:1]]))

    return list(map(extended, results))


@harmless(at="results", views=VIEWS)
def last_result_dropped_to_save_tokens(results, s):
    return results[:-1] if len(results) > 4 else results


@harmless(at="results", views=VIEWS)
def rebuilt_graph_index_finds_another_last_result(results, s):
    spare = s.search(len(results) + 3)[len(results) :]
    return [*results[:-1], s.rng.choice(spare)] if len(results) == s.config.top_k and spare else results


@harmless(at="judge", views=("scored",))
def scores_rounded_to_one_decimal(scores, s):
    return {name: round(score, 1) for name, score in scores.items()}
