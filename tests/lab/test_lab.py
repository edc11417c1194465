import pytest

from tests.lab import examples
from tests.lab.chunker import chunk
from tests.lab.config import Config
from tests.lab.corpus import Corpus, Document, Question, help_centre
from tests.lab.pipeline import Pipeline
from tests.lab.reader import DECLINE

CORPUS = help_centre()


def test_chunks_carry_the_heading_of_their_own_section():
    document = Document(
        "tea.md", "Tea", "A drink.\n\n## Green\n\nUse warm water. Steep it briefly.\n\n## Black\n\nBoil."
    )
    assert [part.text for part in chunk(document, 35)] == [
        "Tea\nA drink.",
        "Tea > Green\nUse warm water.",
        "Tea > Green\nSteep it briefly.",
        "Tea > Black\nBoil.",
    ]


@pytest.mark.parametrize("size", [20, 100, 400])
def test_chunks_keep_to_the_limit_and_lose_no_text(size):
    for document in (*CORPUS.documents, Document("unspaced", "", "茶" * 1000)):
        chunks = chunk(document, size)
        prose = "".join(line for line in document.text.splitlines() if not line.startswith("#"))
        assert max(len(part.text) for part in chunks) <= size
        assert "".join(part.body for part in chunks).replace(" ", "") == prose.replace(" ", "")


def test_evidence_occurs_in_the_relevant_documents():
    texts = {document.id: document.text for document in CORPUS.documents}
    for question in CORPUS.questions:
        assert bool(question.evidence) == bool(question.reference) == question.answerable, question.id
        for sentence in question.evidence:
            assert any(sentence in texts[path] for path in question.relevant_ids), question.id


def test_the_baseline_is_good_but_not_perfect():
    rows = [row for row in Pipeline(CORPUS, Config()).run() if row["relevant_ids"]]
    hits = sum(not set(row["relevant_ids"]).isdisjoint(row["context_ids"]) for row in rows)
    assert 0.9 <= hits / len(rows) <= 0.97


@pytest.mark.parametrize(
    ("question", "answer", "other"),
    [
        ("退款需要几天？", "退款需要五天。", "密码至少十二位。"),
        ("การคืนเงินใช้เวลากี่วัน", "การคืนเงินใช้เวลาห้าวัน", "รหัสผ่านต้องยาวสิบสองตัว"),
    ],
)
def test_scripts_without_spaces_are_searched_and_read(question, answer, other):
    corpus = Corpus((Document("other", "", other), Document("right", "", answer)), (Question("q", question, None),))
    [row] = Pipeline(corpus, Config(top_k=1)).run()
    assert (row["context_ids"], row["answer"]) == (["right"], answer)


@pytest.mark.parametrize("documents", [CORPUS.documents, ()])
def test_the_reader_declines_when_nothing_matches(documents):
    [row] = Pipeline(Corpus(documents, (Question("q", "Why do zebras have stripes?", None),)), Config()).run()
    assert row["answer"] == DECLINE


def test_sampled_answers_follow_the_seed():
    first, again, other = (Pipeline(CORPUS, Config(temperature=0.2, seed=seed)).run() for seed in (1, 1, 2))
    assert first == again != other


def test_committed_examples_are_what_the_command_makes(tmp_path):
    examples.write(tmp_path)
    for name in examples.pipelines():
        made, committed = ((folder / f"{name}.jsonl").read_text("utf-8") for folder in (tmp_path, examples.EXAMPLES))
        assert made == committed, "run: python -m tests.lab.examples"
