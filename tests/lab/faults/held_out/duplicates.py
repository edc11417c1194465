"""Faults that fill the results with copies."""

from dataclasses import replace

from tests.lab.change import WITH_TEXT, fault
from tests.lab.faults.held_out.tools import wording
from tests.lab.text import join, words


@fault("duplicates", "chunking", at="results", views=WITH_TEXT)  # the copies are the same text, cut differently
def overlap_nearly_as_long_as_the_chunk(results, s):
    def windows(passage):
        pieces, count = words(passage.body), s.pick(3, 4, 5)
        return [replace(passage, body=join(pieces[n : len(pieces) - count + n + 1] or pieces)) for n in range(count)]

    return [window for passage in results for window in windows(passage)][: len(results)]


@fault("duplicates", at="chunks", views=WITH_TEXT)
def crawler_follows_tracking_links(chunks, s):
    def copy(chunk, source):
        return replace(chunk, alias=f"{chunk.id}?utm_source={source}", body=f"{chunk.body} {wording(s).footer}")

    sources = ("mail", "ads", "app", "feed")[: s.pick(3, 4)]
    return chunks + [copy(c, source) for c in chunks if s.strikes(c.document_id, 0.7, 1) for source in sources]


@fault("duplicates", at="results")
def each_child_hit_returns_its_parent(results, s):
    return [passage for passage in results for _ in range(s.luck(passage.text).randint(1, 6))][: len(results)]
