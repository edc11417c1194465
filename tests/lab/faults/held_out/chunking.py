"""Faults in how documents are cut into passages."""

from dataclasses import replace

from tests.lab.change import fault
from tests.lab.faults.held_out.tools import overlap
from tests.lab.faults.tools import recut
from tests.lab.text import join, sentences, words


@fault("chunking", at="chunks")
def layout_parser_emits_each_text_box(chunks, s):
    def boxes(text):
        pieces = words(text)
        while pieces:
            size = s.rng.randint(4, s.pick(16, 28))
            yield join(pieces[:size])
            pieces = pieces[size:]

    return recut(chunks, boxes)


@fault("chunking", at="chunks")
def headings_become_chunks_of_their_own(chunks, s):
    def pairs(text):
        lines = sentences(text)
        return [join(lines[i : i + 2]) for i in range(0, len(lines), 2)]

    titles = dict.fromkeys(replace(chunk, heading="", body=chunk.heading) for chunk in chunks if chunk.heading)
    return [*titles, *(replace(chunk, heading="") for chunk in recut(chunks, pairs))]


@fault("chunking", "damaged_text", at="results")  # a child chunk is also a clipped parent
def child_chunks_no_longer_expanded(results, s):
    def child(text):
        pieces, size = words(text), s.pick(14, 22)
        children = [join(pieces[i : i + size]) for i in range(0, len(pieces), size)]
        return max(children, key=lambda part: overlap(part, s.question.question), default=text)

    return [replace(passage, body=child(passage.body)) for passage in results]
