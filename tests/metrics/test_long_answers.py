"""Answers of many similar lines, in which most terms are too common to single out a line."""

import pytest

from ragwhy.core.overlap import COMMON
from ragwhy.core.run import Row
from ragwhy.metrics import score

LINES = [f"Order {1000 + n} was shipped to the warehouse on time." for n in range(3 * COMMON)]


def scores(answer, passages):
    (run,) = score([[Row("Which orders left?", answer="\n".join(answer), contexts=passages)]])
    return run.values["lexical_faithfulness"][0], run.values["contradictions"][0]


@pytest.mark.parametrize("passages", [["\n".join(LINES)], LINES], ids=["one passage", "many"])
def test_each_line_is_compared_with_its_own_source(passages):
    assert scores(LINES[::-1], passages) == (pytest.approx(1), 0)
    assert scores([*LINES[:-1], LINES[-1].replace("was", "was not")], passages)[1] == 1
