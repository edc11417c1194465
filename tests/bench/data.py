"""Seeded runs of any size, with words as frequent as Zipf's law makes them."""

import json
import random
from itertools import islice
from pathlib import Path

import numpy as np

VOCABULARY = 20_000


class Writer:
    def __init__(self, language):
        self.rng = rng = random.Random(language)
        chinese = language == "zh"
        letters = [chr(0x4E00 + n) for n in range(3000)] if chinese else "eeeettaaooiinnsshhrrdlcumwfgypbvk"
        sizes = (
            rng.choice([1, 2, 2, 3]) if chinese else min(2 + n // 25, rng.randint(4, 10)) for n in range(VOCABULARY)
        )
        words = ["".join(rng.choices(letters, k=size)) for size in sizes]
        self.stream = self._draw(np.array(words, dtype=object))
        self.space, self.stop = ("", "。") if chinese else (" ", ". ")

    @staticmethod
    def _draw(words):
        rng, weights = np.random.default_rng(0), 1 / np.arange(1, len(words) + 1)
        while True:
            yield from rng.choice(words, 100_000, p=weights / weights.sum())

    def sentence(self, count=16):
        return self.space.join(islice(self.stream, count)).capitalize() + self.stop

    def passage(self, length):
        sentences = [self.sentence()]
        while sum(map(len, sentences)) < length - 40:
            sentences.append(self.sentence())
        return sentences


def write_runs(folder: Path, rows, language="en", distinct=False, passages=5, length=450):
    """A baseline, and a head with newly sampled answers in which a fifth of the documents are gone."""
    writer = Writer(language)
    rng = writer.rng
    pool = [writer.passage(length) for _ in range(rows * (passages + 1) if distinct else max(200, 2 * passages))]
    paths = folder / "baseline.jsonl", folder / "head.jsonl"
    with paths[0].open("w", encoding="utf-8") as baseline, paths[1].open("w", encoding="utf-8") as head:
        for i in range(rows):
            size = passages + 1
            found = range(i * size, (i + 1) * size) if distinct else rng.sample(range(len(pool)), size)
            evidence = pool[found[0]][0]
            question = f"{evidence[:20]} {writer.sentence(6).strip(' .。')} {i}?"
            for file, kept in ((baseline, found), (head, [n for n in found if n % 5] or found)):
                best = pool[kept[0]]
                row = {
                    "question": question,
                    "answer": (best[0] + rng.choice(best[1:] or [""])).strip(),
                    "retrieved_contexts": ["".join(pool[n]).strip() for n in kept[:passages]],
                    "ground_truth": evidence.strip(),
                }
                file.write(json.dumps(row, ensure_ascii=False) + "\n")
    return paths
