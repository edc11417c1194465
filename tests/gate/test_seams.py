import pytest

import ragwhy
from ragwhy.core.run import Row, Run
from ragwhy.core.settings import Settings
from ragwhy.gate import compare, decide
from ragwhy.gate.sample import Sample
from ragwhy.gate.seams import split_joined

TOWNS = [
    "Alder",
    "Bracken",
    "Corran",
    "Dunlin",
    "Egret",
    "Fallow",
    "Gannet",
    "Heron",
    "Ibis",
    "Juniper",
    "Kite",
    "Larch",
]
PASSAGES = [
    f"The ferry to {town} costs {30 + i} crowns. Kiosk {100 + i} serves {town}." for i, town in enumerate(TOWNS)
]
GONE = (1, 2, 4, 7, 8, 11)
JOINS = {
    "blank line": "\n\n".join,
    "line": "\n".join,
    "space": " ".join,
    "rule": "\n---\n".join,
    "numbers": lambda texts: "\n".join(f"[{i}] {text}" for i, text in enumerate(texts, 1)),
    "headings": lambda texts: "\n\n".join(f"Passage {i}\n{text}" for i, text in enumerate(texts, 1)),
    "tags": lambda texts: "\n".join(f'<doc index="{i}">\n{text}\n</doc>' for i, text in enumerate(texts, 1)),
}


def retrieved(join=None, passages=PASSAGES, gone=(), step=1):
    rows = []
    for i, town in enumerate(TOWNS):
        ranking = dict.fromkeys([i, (5 * i + 1) % 12, (i + 3) % 12, *range(12)])
        texts = [passages[place] for place in ranking if place not in gone][:3][::step]
        reference = f"It costs {30 + i} crowns."
        rows.append(Row(f"What is the fare to {town}?", contexts=[join(texts)] if join else texts, reference=reference))
    return rows


def alone(texts):
    return [Row(f"question {i}", contexts=[text]) for i, text in enumerate(texts)]


@pytest.mark.parametrize("join", JOINS.values(), ids=JOINS)
def test_lost_documents_are_seen_in_joined_passages(join):
    runs = [retrieved(join), retrieved(join, gone=GONE)]
    assert split_joined(runs) == [retrieved(), retrieved(gone=GONE)]
    assert [cause.kind for cause in ragwhy.investigate(*map(Run, runs)).causes] == ["missing_documents"]
    assert runs[0] == retrieved(join)


@pytest.mark.parametrize(
    ("separator", "passages"),
    [
        ("", [f"{town}镇的船票是三十元。请在{town}码头购票。" for town in "甲乙丙丁戊己庚辛壬癸子丑"]),
        ("\n\n", [text.replace(". ", ".\n\n") for text in PASSAGES]),
    ],
    ids=["no spaces", "paragraphs"],
)
def test_a_separator_that_also_stands_within_passages(separator, passages):
    runs = [retrieved(separator.join, passages), retrieved(separator.join, passages, gone=GONE)]
    assert split_joined(runs) == [retrieved(None, passages), retrieved(None, passages, gone=GONE)]


@pytest.mark.parametrize("join", JOINS.values(), ids=JOINS)
def test_a_list_is_compared_fairly_with_a_joined_text(join):
    def passes(before, after):
        return decide(compare([Run(before)], Run(after), Settings()), Settings()).passed

    assert passes(retrieved(join, step=-1), retrieved(step=-1))
    assert not passes(retrieved(), retrieved(join, step=-1))


def test_passages_that_end_in_line_breaks_of_their_own():
    ragged = [text + "\n" * (i % 3) for i, text in enumerate(PASSAGES)]
    assert split_joined([retrieved(None, ragged), retrieved("\n\n".join, ragged)]) == [retrieved(), retrieved()]


def test_a_heading_stays_with_its_passage():
    titled = [f"{town}\n{text}" for town, text in zip(TOWNS, PASSAGES, strict=True)]
    assert split_joined([retrieved("\n".join), retrieved("\n".join, titled)]) == [retrieved(), retrieved(None, titled)]


def test_single_passages_stay_whole():
    def chunks(size):
        return alone("\n\n".join(PASSAGES[i : i + size]) for i in range(9))

    framed = alone(f"Ferry guide.\n\n{text}\n\nPrices may change.\n\nCall us." for text in PASSAGES)
    for runs in ([chunks(3), chunks(3)], [chunks(4), chunks(2)], [framed, alone(PASSAGES)], [retrieved(), retrieved()]):
        assert split_joined(runs) is runs


def test_a_text_with_its_own_id_stays_whole():
    runs = [[Row(row.question, contexts=row.contexts, context_ids=[row.question]) for row in retrieved(" ".join)]] * 2
    assert split_joined(runs) is runs


def test_a_rerun_is_parted_like_the_recorded_runs():
    before, after = retrieved("\n".join), retrieved("\n".join, gone=GONE)
    sample = Sample(compare([Run(before)], Run(after), Settings()), [])
    rerun = sample.compare({row.question: row for row in before}, Settings())
    assert rerun.head.scored.rows == rerun.baselines[0].scored.rows
    assert {len(row.contexts) for row in rerun.head.scored.rows} == {3}
