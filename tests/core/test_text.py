import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from ragwhy.core.index import TextIndex
from ragwhy.core.numbers import canonical
from ragwhy.core.overlap import Bag, Haystack, Weights
from ragwhy.core.text import sentences
from ragwhy.core.tokens import keys, tokenise

awkward = st.text(st.sampled_from([*"aB é1.,-:!\n\0退款ไม่환ｶ\u0301", "\ud800"]) | st.characters(), max_size=30)
# Stems are shared, but never by two words whose later letters clash.
VOCABULARY = ["a", "of", "the", "card", "cards", "refund", "refunded", "week", "возврат", "7", "70", "-7", "2.5"]
phrases = st.lists(st.sampled_from(VOCABULARY), max_size=6).map(" ".join)


def terms(text):
    return keys(tokenise([text]).terms).tolist()


@pytest.mark.parametrize(
    ("part", "whole"),
    [
        ("refunded", "Refunds take a week"),
        ("1,000", "up to 1000 files"),
        ("退款", "年度订阅可以全额退款。"),
        ("คืนเงิน", "เราจะคืนเงินภายในเจ็ดวัน"),
        ("İADE", "iade süresi"),
        ("возврата", "Возврат занимает неделю"),
        ("वापसी", "धन वापसी सात दिन में"),
        ("환불을", "환불은 일주일 걸립니다"),
        ("cafe\u0301", "the café"),
    ],
)
def test_a_phrase_is_found_in_its_sentence_in_any_script(part, whole):
    assert terms(part) and set(terms(part)) <= set(terms(whole))


def test_sentences_end_in_each_scripts_own_way():
    text = "Yes. It costs 3.5 euros.\n是的。很好"
    assert sentences(text) == ["Yes.", "It costs 3.5 euros.", "是的。", "很好"]
    assert [text[start:end] for start, end in tokenise([text]).spans] == sentences(text)


@given(st.lists(awkward, max_size=4))
@example([])
@example(["", "\0", "\ud800", "1.", "5"])
def test_every_term_is_in_one_sentence_of_its_own_text(texts):
    found = tokenise(texts)
    assert (found.lengths.sum(), found.sentences.sum()) == (len(found.terms), len(found.lengths))
    assert len(found.sentences) == len(texts)
    for text, (start, end) in zip(np.repeat(np.arange(len(texts)), found.sentences), found.spans, strict=True):
        assert 0 <= start < end <= len(found.texts[text]) + 1


@given(st.lists(awkward, max_size=4))
def test_a_text_has_the_same_terms_in_any_company(texts):
    together = tokenise(texts)
    assert together.terms.tolist() == [term for text in together.texts for term in tokenise([text]).terms.tolist()]


@given(st.integers(1, 10**10), st.sampled_from(["", "5", "25", "50", "0625"]), st.sampled_from(["", "-"]))
def test_a_value_has_one_form_however_it_is_grouped(whole, fraction, sign):
    tail = f".{fraction}" if fraction else ""
    english = f"{sign}{whole:,}{tail}"
    forms = [f"{sign}{whole}{tail}", english, english.translate(str.maketrans(".,", ",."))]
    assert {float(canonical(form)) for form in forms} == {float(forms[0])}
    assert len({tuple(terms(form)) for form in forms}) == 1


@pytest.mark.parametrize("forms", ["7 Seven sieben siete семь yedi sedm sju ٧ ７ 07", "1,00,000 100000", "-20 −20 –20"])
def test_forms_of_one_number(forms):
    assert len({tuple(terms(form)) for form in forms.split()}) == 1


@pytest.mark.parametrize("forms", ["$9.99 $999", "2,5 25", "-20 20", "1.2.3 1.2.4 1.23 123", "0.125 125"])
def test_different_numbers_share_no_term(forms):
    found = [term for form in forms.split() for term in terms(form)]
    assert len(set(found)) == len(found) == len(forms.split())


def test_a_hyphen_is_no_minus():
    assert terms("COVID-19 in 2019-2021") == terms("COVID 19 in 2019 2021")


def test_a_word_in_every_question_weighs_less_than_a_rare_one():
    index = TextIndex()
    questions = index.add(f"what about item {n}" for n in range(20))
    index.build()
    common, rare = Weights(index, questions, 0 * questions).of(tokenise(["what refund"]).terms)
    assert common < rare / 10


@given(st.lists(st.tuples(phrases, st.lists(phrases, max_size=3)), max_size=5))
def test_the_join_finds_what_a_set_of_each_rows_terms_holds(rows):
    index = TextIndex()
    wanted, lists = index.add(text for text, _ in rows), index.add_lists([texts for _, texts in rows])
    index.build()
    bag = Bag.of(*index.text_terms(wanted), np.arange(len(rows)), Weights(index, wanted[:1] * 0, wanted[:1] * 0))
    held = [set(terms(" ".join(texts))) for _, texts in rows]
    expected = [term in held[row] for row, term in zip(bag.owner.tolist(), keys(bag.term).tolist(), strict=True)]
    assert Haystack(index, lists).find(bag).matched.tolist() == expected


def test_digits_go_on_after_a_space_an_apostrophe_or_a_colon():
    assert terms("1 000,50 or 1'000 at 09:30") == terms("1000.5 or 1000 at 9:30")
    assert [len(terms(text)) for text in ("1 000 000", "12:30", "2019 300", "3 40")] == [1, 1, 2, 2]
