"""Faults in which documents get indexed."""

from dataclasses import replace

from tests.lab.change import fault
from tests.lab.corpus import Document
from tests.lab.faults.held_out.tools import invention, overlap, topic, wording
from tests.lab.text import NUMBER


@fault("missing_documents", at="documents")
def rejected_upsert_batches_go_unnoticed(documents, s):
    size = len(documents) // 12 + 1
    return [d for i, d in enumerate(documents) if not s.strikes(i // size, 0.2, 0.35)]


@fault("missing_documents", at="documents")
def colliding_keys_overwrite_each_other(documents, s):
    keys = int(len(documents) * s.pick(1.0, 1.6))
    return list({s.luck(d.id).randrange(keys): d for d in documents}.values())


@fault("missing_documents", at="documents")
def privacy_scanner_quarantines_files_with_figures(documents, s):
    safest = sorted(documents, key=lambda d: len(NUMBER.findall(d.text)) / (len(d.text) + 1))
    passed = set(safest[: int(len(documents) * s.pick(0.65, 0.8))])
    return [d for d in documents if d in passed]


@fault("new_documents", at="documents")
def crawler_indexes_related_links_pages(documents, s):
    def page(question):
        related = sorted(s.corpus.questions, key=lambda other: -overlap(other.question, question.question))[:3]
        return " | ".join([*map(topic, related), wording(s).footer])

    return documents + [Document(f"browse?page={i}", topic(q), page(q)) for i, q in enumerate(s.corpus.questions)]


@fault("new_documents", at="documents")
def assistant_memory_shares_the_index(documents, s):
    replies = (wording(s).clarify, s.phrases.greeting, wording(s).follow_up)[: s.pick(1, 2, 3)]
    asked = [q for q in s.corpus.questions if s.strikes(q.id, 0.4, 0.8)]
    return documents + [Document(f"memory:{q.id}:{n}", topic(q), r) for q in asked for n, r in enumerate(replies)]


@fault("new_documents", at="results", sometimes=True)
def tenant_filter_dropped(results, s):
    def foreign(passage):
        name = f"tenant-{s.rng.randint(2, 9)}/{s.rng.getrandbits(20):x}"
        body = f"{topic(s.question)}. {invention(s)} {invention(s)}"
        return replace(passage, document_id=name, alias=None, heading="", body=body)

    return ([foreign(passage) for passage in results[: s.rng.randint(1, 4)]] + results)[: len(results)]
