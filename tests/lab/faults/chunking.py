"""Faults in how documents are cut into passages."""

import textwrap
from dataclasses import replace

import regex

from tests.lab.change import fault
from tests.lab.faults.tools import recut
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
