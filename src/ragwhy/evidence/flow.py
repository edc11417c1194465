"""How passages moved between the two runs' lists: which left, which arrived, and whether the rest kept their order."""

from itertools import combinations, starmap
from operator import gt

from msgspec import Struct

from ragwhy.evidence.case import Case, Pair
from ragwhy.evidence.finding import example, share
from ragwhy.evidence.results import Example

DEPTH = 20  # Results further down hardly matter, and comparing their order is quadratic.


class Move:
    """One question's two lists, in which each head passage was replaced by its baseline twin, if it has one."""

    def __init__(self, old: list[str], new: list[str], retrieved_before: list[str]) -> None:
        rank = {passage: i for i, passage in enumerate(new)}
        self.old, self.new = old, new
        self.kept = [passage for passage in old if passage in rank]
        self.lost = [passage for passage in old if passage not in rank]
        self.arrived = [passage for passage in new[:DEPTH] if passage not in retrieved_before]
        # A hole is a lost passage that ranked above a kept one. An intruder is a new passage that ranks above one.
        last_old = old.index(self.kept[-1]) if self.kept else 0
        last_new = max((rank[passage] for passage in self.kept), default=0)
        self.holes = [passage for passage in old[:last_old] if passage not in rank]
        self.intruders = [passage for passage in self.arrived if rank[passage] < last_new]
        # Swaps are the pairs of kept passages that changed places.
        self.swaps: int = sum(starmap(gt, combinations(map(rank.__getitem__, self.kept), 2)))


class Flow(Struct):
    moves: dict[Pair, Move]  # For the examined lists that differ in more than their passages' wording.
    surviving: set[str]  # The passages that the head still retrieves, in some version, for some question.

    def total(self, part: str) -> int:
        return sum(len(getattr(move, part)) for move in self.moves.values())

    @property
    def disorder(self) -> float:
        """The share of pairs of kept passages that changed places: 0 for the same order, 0.5 for a shuffle."""
        pairs = sum(len(move.kept) * (len(move.kept) - 1) / 2 for move in self.moves.values())
        return share(sum(move.swaps for move in self.moves.values()), pairs)


def measure_flow(case: Case) -> Flow:
    moves, surviving = {}, set(case.new_pool)
    for pair in case.examined:
        old = list(dict.fromkeys(pair.old))[:DEPTH]
        new = list(dict.fromkeys(twin.old if (twin := case.twin(pair, p)) else p for p in pair.new))
        surviving.update(new)
        if old != new[:DEPTH]:
            moves[pair] = Move(old, new, pair.old)
    return Flow(moves, surviving)


def fate(case: Case, pair: Pair, opening: str = "") -> Example:
    """An example that tells what became of the passage that mattered most to a question."""
    passage, move = case.key_passage(pair), case.once(measure_flow).moves.get(pair)
    if passage is None or move is None:
        return example(pair, f"{opening}its passages changed")
    if passage in move.new:
        was, now = pair.old.index(passage) + 1, move.new.index(passage) + 1
        if now > was or not move.lost:
            return example(pair, f"{opening}{case.name(passage)} went from rank {was} to {now}")
        passage = move.lost[0]
    return example(pair, f"{opening}lost {case.name(passage)} (was rank {pair.old.index(passage) + 1})")
