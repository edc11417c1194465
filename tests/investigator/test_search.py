"""The search for a cure, on made-up changes whose effects are known."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragwhy.investigator.replay.search import CureSearch

SUSPECTS = [frozenset([n]) for n in range(24)]
places = st.integers(0, 23)


def searching(recovers, **options):
    tried = []

    def trial(undone):
        tried.append(undone)
        outcomes = [recovers(undone, question) for question in range(20)]
        return None if None in outcomes else outcomes

    return CureSearch(trial, **options), tried


@given(places)
def test_one_fault_is_found_in_few_trials(fault):
    search, tried = searching(lambda undone, _: fault in undone)
    assert search.run(SUSPECTS) == {fault}
    assert len(tried) <= (2 + fault if fault < 3 else 11)


@given(st.sets(places, min_size=2, max_size=2))
def test_two_faults_that_each_hurt_half_are_both_found(faults):
    search, _ = searching(lambda undone, question: sorted(faults)[question % 2] in undone)
    assert search.run(SUSPECTS) == faults


@given(st.sets(places, min_size=2, max_size=2))
def test_of_two_that_only_hurt_together_the_likelier_is_enough(faults):
    search, _ = searching(lambda undone, _: bool(faults & undone))
    assert search.run(SUSPECTS) == {min(faults)}


def test_a_hunk_that_crashes_alone_is_undone_with_its_partner():
    def recovers(undone, _):
        return None if (1 in undone) != (9 in undone) else 1 in undone

    search, _ = searching(recovers, widen=lambda undone: [undone | {1, 9}])
    assert search.run(SUSPECTS) == {1, 9}


def test_a_group_is_cut_down_to_the_members_that_matter():
    search, _ = searching(lambda undone, _: 5 in undone)
    assert search.run([frozenset(range(8)), frozenset([8])]) == {5}


@pytest.mark.parametrize(("fault", "least"), [(7, 90), (None, 97)])
def test_sampled_answers_seldom_mislead_it(fault, least):
    def found(seed):
        rng = random.Random(seed)
        return searching(lambda undone, _: rng.random() < (0.9 if fault in undone else 0.3))[0].run(SUSPECTS)

    assert sum(found(seed) == ({fault} if fault else None) for seed in range(100)) >= least
