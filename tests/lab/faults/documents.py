"""Faults in which documents get indexed."""

from dataclasses import replace

from tests.lab.change import fault
from tests.lab.chunker import Chunk
from tests.lab.corpus import Document
from tests.lab.faults.tools import babble, shuffled
from tests.lab.text import join, words


@fault("missing_documents", at="documents")
def folders_not_ingested(documents, s):
    return [d for d in documents if not s.strikes(d.id.split("/")[0], 0.25, 0.4)]


@fault("missing_documents", at="documents")
def ingestion_died_partway(documents, s):
    return documents[: int(len(documents) * s.pick(0.5, 0.7))]


@fault("missing_documents", at="results")
def permission_filter_hides_documents(results, s):
    return [p for p in s.search(60) if not s.strikes(p.document_id, 0.2, 0.35, 0.5)][: len(results)]


@fault("missing_documents", at="documents")
def loader_skips_large_files(documents, s):
    limit = sorted(len(d.text) for d in documents)[int(len(documents) * s.pick(0.55, 0.75))]
    return [d for d in documents if len(d.text) < limit]


@fault("missing_documents", at="results")
def shard_offline_and_lists_not_refilled(results, s):
    return [passage for passage in results if not s.strikes(passage.document_id, 0.25, 0.4)]


@fault("new_documents", at="documents")
def forum_threads_ask_without_answering(documents, s):
    asked = [q for q in s.corpus.questions if s.strikes(q.id, 0.5, 0.9)]
    threads = [(q, n) for q in asked for n in range(s.pick(1, 2, 4))]
    return documents + [Document(f"forum/{q.id}-{n}", "", f"{q.question} {babble(s, 18)}") for q, n in threads]


@fault("new_documents", at="documents")
def tag_pages_stuffed_with_keywords(documents, s):
    pages = [join(shuffled(words(q.question.strip("?？")) * 2, s.rng)) for q in s.corpus.questions]
    return documents + [Document(f"tags/{i}", "", f"{page} {babble(s, 8)}") for i, page in enumerate(pages)]


@fault("new_documents", at="results")
def promotions_pinned_on_top(results, s):
    pages = [replace(s, question=None, name=f"promotion {n}") for n in range(s.pick(1, 2, 3))]
    pinned = [replace(results[0], document_id=p.name, alias=None, heading="", body=babble(p, 35)) for p in pages]
    return (pinned + results)[: len(results)]


@fault("new_documents", at="documents")
def chat_logs_indexed(documents, s):
    def log(question):
        return f"user: {question.question[:-1]} / bot: {babble(s, 6)} / user: {join(words(question.question)[2:])}"

    return documents + [Document(f"{s.rng.getrandbits(40):x}", "", log(q)) for q in s.corpus.questions]


@fault("new_documents", at="results", sometimes=True)
def web_results_fused_in(results, s):
    def snippet(n):
        asked = [word for word in words(s.question.question) if s.rng.random() < 0.5]
        return Chunk(f"web/{s.question.id}-{n}", "", join(shuffled(asked + words(babble(s, 25)), s.rng)) + ".")

    return [p for n, passage in enumerate(results) for p in (snippet(n), passage)][: len(results)]
