"""Finds, for each passage that only the head has, the baseline passage that it is a version of."""

from collections.abc import Sequence

from msgspec import Struct

from ragwhy.text import squash


class Twin(Struct):
    old: str
    replaced: bool  # the old version is no longer retrieved for any question


def find_twins(lists: Sequence[tuple[list[str], list[str]]], old_pool: set[str], new_pool: set[str]) -> dict[str, Twin]:
    tidy = {squash(passage): passage for passage in old_pool - new_pool}
    fresh = {passage for _, new in lists for passage in new} - old_pool
    return {passage: Twin(tidy[squash(passage)], True) for passage in fresh if squash(passage) in tidy}
