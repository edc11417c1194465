import random

import numpy as np
import pytest

from ragwhy.core.index import TextIndex, in_threads
from ragwhy.core.overlap import Bag, Haystack, Weights
from ragwhy.core.tokens import keys


@pytest.mark.parametrize("length", [0, 5, 400])
@pytest.mark.parametrize("sifted", [False, True])
def test_a_haystack_finds_exactly_the_terms_of_its_own_row(length, sifted):
    rng = random.Random(length)
    vocabulary = ["".join(rng.choices("abcdefgh", k=4)) + rng.choice(["", "", "."]) for _ in range(500)]

    def text(size):
        return " ".join(rng.choices(vocabulary, k=size))

    index, passages = TextIndex(), [[text(length) for _ in range(rng.randrange(4))] for _ in range(50)]
    questions, lists = index.add(text(rng.randrange(40)) for _ in passages), index.add_lists(passages)
    index.build()
    bag = Bag.of(*index.text_terms(questions), np.arange(len(passages)), Weights(index, questions, questions))

    found = Haystack(index, lists, [bag] if sifted else []).find(bag).matched

    held = [set().union(*map(index.key_set, texts)) for texts in passages]
    assert found.tolist() == [key in held[row] for row, key in zip(bag.owner, keys(bag.term).tolist(), strict=True)]


def test_threads_give_their_results_in_order():
    parts = [slice(start, start + 1) for start in range(50)]
    assert list(in_threads("Counting", lambda part: part, parts)) == parts
