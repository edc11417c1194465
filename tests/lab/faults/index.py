"""Faults in what gets indexed: which documents, how they are cut, and how often."""

import textwrap
from dataclasses import replace

from tests.lab.change import WITH_TEXT, fault
from tests.lab.corpus import Document
from tests.lab.faults.tools import babble, recut, shuffled
from tests.lab.text import join, sentences, words


@fault("chunking", at="config")
def chunk_size_in_the_wrong_unit(config, s):
    return replace(config, chunk_size=max(30, config.chunk_size // s.pick(4, 6)))


@fault("chunking", at="chunks")
def fixed_windows_ignore_sentences(chunks, s):
    size = s.config.chunk_size // s.pick(3, 4)
    return recut(chunks, lambda text: [text[i : i + size] for i in range(0, len(text), size)])


@fault("chunking", at="chunks")
def one_sentence_each_without_headings(chunks, s):
    return [replace(chunk, heading="") for chunk in recut(chunks, sentences)]


@fault("chunking", at="chunks")
def hard_wrapped_lines_become_chunks(chunks, s):
    return [replace(c, heading="") for c in recut(chunks, lambda text: textwrap.wrap(text, s.config.chunk_size // 5))]


@fault("missing_documents", at="documents")
def folders_not_ingested(documents, s):
    return [d for d in documents if not s.strikes(d.id.split("/")[0], 0.25, 0.4)]


@fault("missing_documents", at="documents")
def ingestion_died_partway(documents, s):
    return documents[: int(len(documents) * s.pick(0.5, 0.7))]


@fault("missing_documents", at="results")
def permission_filter_hides_documents(results, s):
    return [p for p in s.search(60) if not s.strikes(p.document_id, 0.2, 0.35, 0.5)][: len(results)]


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


@fault("duplicates", at="chunks")
def ingested_again_without_clearing(chunks, s):
    return chunks * s.pick(3, 4, 5)


@fault("duplicates", at="chunks", views=WITH_TEXT)
def every_revision_indexed(chunks, s):
    revisions = range(1, s.pick(3, 4, 5))
    return chunks + [replace(c, alias=f"v{n}/{c.id}", body=f"{c.body} (rev. {n})") for n in revisions for c in chunks]


@fault("duplicates", at="results")
def join_multiplies_rows(results, s):
    return [passage for passage in results for _ in range(s.pick(3, 4))][: len(results)]


@fault("duplicates", at="results", views=WITH_TEXT)
def mirrors_with_small_edits(results, s):
    def mirror(passage, n):
        kept = [word for i, word in enumerate(words(passage.body)) if i % 23 != 3 * n]
        return replace(passage, alias=f"mirror{n}/{passage.id}", body=join(kept)) if n else passage

    return [mirror(passage, n) for passage in results for n in range(s.pick(3, 5))][: len(results)]
