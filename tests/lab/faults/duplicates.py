"""Faults that fill the results with copies."""

from dataclasses import replace

from tests.lab.change import WITH_TEXT, fault
from tests.lab.faults.tools import babble
from tests.lab.text import join, sentences, words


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
