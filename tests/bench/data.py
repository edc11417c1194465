"""Seeded runs of any size, from the sentences of a real text or from words as frequent as Zipf's law makes them."""

import json
import random
import re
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


class RealWriter(Writer):
    """Real prose has the numbers, brackets and abbreviations that seeded words lack."""

    def __init__(self, text: Path):
        self.rng = random.Random(0)
        sentences = re.findall(r"[^。\n]+。|\S.*?[.!?](?=\s|$)", text.read_text("utf-8"))
        self.sentences = [s if s.endswith("。") else f"{s} " for s in sentences if 20 < len(s) < 400]

    def sentence(self, count=16):
        sentence = self.rng.choice(self.sentences)
        return sentence[: len(sentence) * count // 16]


def write_long_answers(folder: Path, lines):
    """Ten answers of similar lines, each of which the head rewords."""
    for name, verb in (("baseline", "shipped"), ("head", "sent")):
        with (folder / f"{name}.jsonl").open("w", encoding="utf-8") as file:
            for i in range(10):
                text = "\n".join(f"Order {i * lines + n} was shipped to bay {n % 40} on time." for n in range(lines))
                row = {"question": f"What left in week {i}?", "answer": text.replace("shipped", verb)}
                file.write(json.dumps(row | {"contexts": [text], "reference": text}) + "\n")


def write_runs(folder: Path, rows, language="en", distinct=False, passages=5, length=450):
    """A baseline, and a head with newly sampled answers in which a fifth of the documents are gone.

    `language` is "en" or "zh" for seeded words, or the path of a text.
    """
    writer = RealWriter(language) if isinstance(language, Path) else Writer(language)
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
