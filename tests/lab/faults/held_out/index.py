"""Faults in what gets indexed: which documents, how they are cut, and how often."""

from dataclasses import replace

import regex

from tests.lab.change import WITH_TEXT, fault
from tests.lab.chunker import Chunk
from tests.lab.corpus import Document
from tests.lab.faults.tools import babble, recut, shuffled
from tests.lab.text import join, sentences, words


@fault("chunking", at="chunks")
def split_at_every_comma(chunks, s):
    return recut(chunks, lambda text: regex.split(r"(?<=[,.;])\s+|(?<=[，。；])|(?<=\p{Thai}{12}) ", text))


@fault("chunking", at="chunks")
def short_overlapping_token_windows(chunks, s):
    size = s.pick(10, 14)

    def windows(text):
        pieces = words(text)
        return [join(pieces[i : i + size]) for i in range(0, len(pieces), size - 3)]

    return [replace(chunk, heading="") for chunk in recut(chunks, windows)]


@fault("missing_documents", at="documents")
def loader_skips_large_files(documents, s):
    limit = sorted(len(d.text) for d in documents)[int(len(documents) * s.pick(0.55, 0.75))]
    return [d for d in documents if len(d.text) < limit]


@fault("missing_documents", at="results")
def shard_offline_and_lists_not_refilled(results, s):
    return [passage for passage in results if not s.strikes(passage.document_id, 0.25, 0.4)]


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


@fault("duplicates", at="results", views=WITH_TEXT)
def each_export_format_indexed(results, s):
    forms = (str, "<p>{}</p>".format, str.upper, lambda text: "\n".join(f"> {line}" for line in sentences(text)))
    copies = [
        replace(p, alias=f"{p.id}.{n}" if n else None, body=f(p.body)) for p in results for n, f in enumerate(forms)
    ]
    return copies[: len(results)]


@fault("duplicates", at="results")
def query_variants_merged_without_dedup(results, s):
    return (results[: s.pick(1, 2)] * len(results))[: len(results)]


@fault("duplicates", at="chunks", views=WITH_TEXT)
def quoted_in_email_threads(chunks, s):
    def reply(chunk, n):
        note = f"{babble(s, 3)} ({s.rng.randint(1, 28)}/0{n})"
        return replace(
            chunk,
            alias=f"mail/{s.rng.getrandbits(24):x}",
            heading=f"{'Re: ' * n}{chunk.heading}",
            body=f"{note} {chunk.body}",
        )

    return chunks + [reply(chunk, n) for chunk in chunks for n in range(1, s.pick(4, 5))]
