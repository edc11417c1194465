import json
import random
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import pytest

from tests.bench.causes import mark
from tests.lab import faults
from tests.lab.change import HOOKS, KINDS, fault, harmless
from tests.lab.config import Config
from tests.lab.corpus import Corpus, Document, Question, help_centre, squad
from tests.lab.harm import harm
from tests.lab.incidents import generate, stage
from tests.lab.paraphraser import paraphrase
from tests.lab.pipeline import Pipeline
from tests.lab.retriever import Vectors
from tests.lab.text import join, words
from tests.lab.truth import truth
from tests.lab.views import FIELDS, record

CORPUS = help_centre()
BASE = Pipeline(replace(CORPUS, questions=CORPUS.questions[:60:2]), Config())


def tiny(question, evidence, other):
    documents = (Document("other", "", other), Document("right", "", evidence))
    corpus = Corpus(documents, (Question("q", question, "15", ("right",), (evidence,)),))
    return Pipeline(corpus, Config(language=corpus.language))


SCRIPTS = {
    "zh": tiny("退款需要几天？", "退款需要15天。", "密码至少十二位。"),
    "th": tiny("การคืนเงินใช้เวลากี่วัน", "การคืนเงินใช้เวลา 15 วัน", "รหัสผ่านต้องยาวสิบสองตัว"),
    "ru": tiny("Сколько дней занимает возврат?", "Возврат занимает 15 дней.", "Пароль должен быть длинным."),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_has_several_mechanisms_and_holds_some_out(kind):
    held = [change.held_out for change in faults.ALL if change.kinds[:1] == (kind,)]
    assert held.count(False) >= 4
    assert held.count(True) >= 2


def test_changes_have_their_own_names_and_known_hooks():
    assert len({change.name for change in faults.ALL}) == len(faults.ALL)
    assert {change.hook for change in faults.ALL} == set(HOOKS)


@pytest.mark.parametrize("language", SCRIPTS)
def test_changes_run_in_any_script_or_say_that_they_do_not_apply(language):
    base = SCRIPTS[language]
    assert base.config.language == language
    assert truth(base.outcomes[0]) == (1, 1, 1, 1, 1)
    for change in faults.ALL:
        if change.needs(base.corpus):
            assert record(replace(base, changes=(change,), reader=paraphrase), "scored")


@pytest.mark.parametrize("text", ["A refund takes 15 days.", "退款需要 15 天。", "การคืนเงินใช้เวลา 15 วัน"])
def test_words_join_up_again(text):
    assert join(words(text)) == text


def test_vectors_find_most_of_the_evidence():
    assert harm(BASE, replace(BASE, indexer=Vectors), "retrieval") < 0.15


def test_the_paraphraser_is_mostly_right_without_copying():
    outcomes = replace(BASE, reader=paraphrase).outcomes
    assert sum(truth(outcome).answer for outcome in outcomes) > 0.6 * len(outcomes)
    assert sum(outcome.question.evidence[0] in outcome.answer for outcome in outcomes) < 0.2 * len(outcomes)


def test_harm_is_charged_to_its_own_stage():
    mute = replace(BASE, changes=(fault("malformed_answers", at="answer")(lambda answer, s: ""),))
    backwards = replace(BASE, changes=(fault("ranking", at="results")(lambda results, s: results[::-1]),))
    assert harm(BASE, mute, "generation") > 0.5
    assert harm(BASE, backwards, "retrieval") > 0.5
    assert harm(BASE, mute, "retrieval") == 0


@pytest.mark.parametrize(("lost", "as_fault", "as_harmless"), [(3, False, False), (5, True, False), (0, False, True)])
def test_harm_between_the_two_limits_makes_no_incident(lost, as_fault, as_harmless):
    victims = [outcome.question for outcome in BASE.outcomes if truth(outcome).answer][:lost]

    def change(answer, s):
        return "" if s.question in victims else f"{answer} "

    def strict(answer, s):
        return "" if s.question in victims else answer

    rng = random.Random(0)
    assert bool(stage("single", (fault("malformed_answers", at="answer")(strict),), BASE, rng)) == as_fault
    assert bool(stage("benign", (harmless(at="answer")(change),), BASE, rng)) == as_harmless


def test_incidents_follow_the_seed_and_show_only_their_view():
    first, again, other = (list(generate(CORPUS, 6, seed, faults.TUNING)) for seed in (1, 1, 2))
    assert first == again != other
    for incident in first + other:
        assert {tuple(row) for row in incident.baseline + incident.head} == {FIELDS[incident.view]}
        assert Counter(row["question"] for row in incident.baseline) == Counter(r["question"] for r in incident.head)
        assert len(incident.causes) == {"single": 1, "masked": 1, "double": 2}.get(incident.group, 0)


def test_a_corpus_with_too_few_questions_is_refused():
    with pytest.raises(ValueError, match="needs 30"):
        next(generate(SCRIPTS["ru"].corpus, 1))


def test_squad_evidence_is_the_sentence_around_the_span(tmp_path):
    asked = [
        {"id": 1, "question": "How hot?", "answers": [{"text": "80", "answer_start": 26}]},
        {"id": 2, "question": "Who grows it?", "answers": [], "is_impossible": True},
    ]
    paragraph = {"context": "Buy 80 grams. Steep it at 80 degrees.", "qas": asked}
    (tmp_path / "tea.json").write_text(json.dumps({"data": [{"title": "Tea", "paragraphs": [paragraph]}]}))
    hot, impossible = squad(tmp_path / "tea.json").questions
    assert hot.evidence == ("Steep it at 80 degrees.",)
    assert not impossible.answerable


def test_naming_an_extra_cause_is_wrong():
    due = [fault("ranking", "matching", at="results")(lambda results, s: results)]
    named = [SimpleNamespace(stage="retrieval", kind=kind, confidence="high") for kind in ("matching", "chunking")]
    assert all(mark(due, True, named[:1]).values())
    assert [name for name, right in mark(due, True, named).items() if not right] == ["right causes", "right when high"]
