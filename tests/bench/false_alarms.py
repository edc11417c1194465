"""How often the gate fails a pipeline that did not change: python -m tests.bench.false_alarms [TRIALS]"""

import random
import string
import sys

import ragwhy
from ragwhy import Row, Run

SIZES = (10, 30, 100, 300, 1000)
JUDGED = ("faithfulness", "answer_relevancy", "context_precision", "context_recall")


def phrase(rng, length):
    return " ".join("".join(rng.choices(string.ascii_lowercase, k=6)) for _ in range(length))


def sampled_answers(size, golden, rng):
    """Each question has its own odds of the right answer; otherwise a wrong one, an invention or a refusal."""
    for i in range(size):
        asked, right, wrong = phrase(golden, 4), f"{phrase(golden, 6)}.", f"{phrase(golden, 6)}."
        slip = rng.choices([wrong, f"{right} {phrase(rng, 6)}.", "I do not know the answer."], [5, 3, 2])[0]
        answer = right if rng.random() < golden.betavariate(4, 1) else slip
        yield Row(asked, answer=answer, contexts=[right, wrong], reference=right, tags=[f"topic {i % 4}"])


def noisy_judge(size, golden, rng):
    """Four scores that share a mood on each row, with a gap now and then."""
    for i in range(size):
        truth, mood = golden.betavariate(5, 2), rng.gauss(0, 0.1)
        scores = {name: min(1, max(0, truth + mood + rng.gauss(0, 0.12))) for name in JUDGED}
        gappy = {name: None if rng.random() < 0.01 else value for name, value in scores.items()}
        yield Row(f"question {i}", scores=gappy, tags=[f"topic {i % 4}"])


def noisy_retrieval(size, golden, rng):
    """Approximate search: every score is jittered, so the relevant document moves and sometimes drops out."""
    for i in range(size):
        scores = {"relevant": golden.gauss(2, 1)} | {f"other {n}": golden.gauss(0, 1) for n in range(15)}
        found = sorted(scores, key=lambda name: -scores[name] - rng.gauss(0, 0.5))[:5]
        yield Row(f"question {i}", context_ids=found, relevant_ids={"relevant": 1}, tags=[f"topic {i % 4}"])


NOISES = {sampled_answers: 1, noisy_judge: 1, noisy_retrieval: 3}  # and how many baselines each is given


def rate(noise, size, trials):
    """The share of trials that do not pass. A refusal to compare counts as an alarm."""
    alarms = 0
    for trial in range(trials):
        rng = random.Random(f"{size} {trial}")
        *baselines, head = (Run(list(noise(size, random.Random(trial), rng))) for _ in range(NOISES[noise] + 1))
        try:
            alarms += not ragwhy.regress(baselines, head).passed
        except ragwhy.CannotCompare:
            alarms += 1
    return alarms / trials


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 300
    print(f"{'questions':16}", *(f"{size:>6}" for size in SIZES))
    for noise in NOISES:
        print(f"{noise.__name__:16}", *(f"{rate(noise, size, trials):6.1%}" for size in SIZES), flush=True)
