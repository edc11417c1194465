import pytest

from ragwhy import Row
from ragwhy.metrics import golden_rarity, score
from tests.support import altered, example

PASSAGE = "Refunds reach the original card within seven working days. Invoices are issued monthly."


def scores(rows):
    return score(rows, golden_rarity(rows))


def one(answer, name, question="How long does a refund take?"):
    return scores([Row(question, answer=answer, contexts=[PASSAGE], reference="Seven working days.")]).values[name][0]


def test_greetings_and_citations_are_not_claims():
    assert one("Good question! Refunds reach the card within seven working days [3].", "lexical_faithfulness") == 1


def test_a_number_that_no_passage_holds_is_a_claim():
    assert one("Refunds reach the original card within 30 working days.", "lexical_faithfulness") < 0.7


def test_a_sign_off_that_recurs_costs_nothing():
    plain = example()
    polite = altered(plain, lambda row: {"answer": f"{row.answer} Warm regards from everybody at customer care"})
    for name in ("lexical_faithfulness", "well_formed", "refusals"):
        assert scores(polite.rows).values[name] == pytest.approx(scores(plain.rows).values[name], nan_ok=True, abs=0.02)


@pytest.mark.parametrize("wording", ["Ole hyvä ja käänny asiakaspalvelun puoleen.", "请联系人工客服处理。"])
def test_a_refusal_is_found_by_its_shape_in_a_wording_no_list_has(wording):
    rows = altered(example(), lambda row: {"answer": wording}, every=8).rows
    assert all(reading.refused for reading in scores(rows).readings[::8])


def test_a_lone_refusal_that_echoes_the_question_is_found():
    assert one("The passages do not mention how long a refund takes.", "refusals") == 1


def test_a_recurring_short_answer_is_no_refusal():
    rows = [Row(f"Is plan {n} free?", answer="Yes.", reference="Yes", contexts=[PASSAGE]) for n in range(9)]
    assert not scores(rows).values["refusals"].any()


@pytest.mark.parametrize(
    ("answer", "defect"),
    [
        (" ", "empty"),
        ("<scratchpad>hm</scratchpad> Seven days.", "leaking"),
        ('{"text": "Seven days."}', "leaking"),
        ("Refunds take a week and " * 6, "looping"),
        ("Refunds reach the original card with", "cut off"),
        ("Seven working days", None),
        ("Refunds reach the original card within seven working days", None),
        ("Run `refund <order>` and wait <b>seven</b> days.", None),
        ("It goes like this:\n- first the card is checked\n- then the money is sent back to you", None),
    ],
)
def test_defects(answer, defect):
    assert scores([Row("How long?", answer=answer, contexts=[PASSAGE])]).defects == [defect]
