"""Two runs, scored and laid side by side, one value for each question and metric."""

import re
import shlex
from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ragwhy.errors import CannotCompare
from ragwhy.gate import pairing
from ragwhy.gate.limits import configure
from ragwhy.gate.reindex import with_baseline_ids
from ragwhy.gate.statistics import Array
from ragwhy.memory import collector_paused
from ragwhy.metrics import Metric, Scored, golden_rarity, score_together
from ragwhy.run import Row, Run
from ragwhy.settings import Settings
from ragwhy.text import Rarity

_OUR_EVALUATOR = re.compile(r"(judge|ragas) \S+ with (\S+)(?: and (\S+))?")


class Side(Struct):
    """One run's scores. Its rows are sorted by question, and `question_of` says which each belongs to."""

    run: Run
    scored: Scored
    question_of: NDArray[np.intp]

    def mean(self, values: Array) -> Array:
        """Average the repeats of each question, leaving gaps out."""
        known = ~np.isnan(values)
        counts = np.bincount(self.question_of, known)
        return np.bincount(self.question_of, np.where(known, values, 0)) / np.where(counts, counts, np.nan)

    def values(self, name: str) -> Array:
        return self.mean(self.scored.values.get(name, np.full(len(self.question_of), np.nan)))


class Comparison(Struct):
    baselines: list[Side]
    head: Side
    questions: list[Row]  # the baseline's first row for each
    metrics: dict[str, Metric]
    before: dict[str, Array]  # averaged over the baselines
    after: dict[str, Array]
    rarity: Rarity
    cutoffs: list[int]
    new_questions: list[str]
    skipped_questions: list[str]
    reindexed: bool

    def gain(self, name: str) -> Array:
        """Each question's change, positive where it got better; NaN where either run has no score."""
        return np.round((self.after[name] - self.before[name]) * self.metrics[name].sign, 12)

    def measured(self) -> list[Metric]:
        return [metric for name, metric in self.metrics.items() if not np.isnan(self.gain(name)).all()]

    def notices(self) -> list[str]:
        notes = ["Every passage has a new id, so passages were matched by their text."] if self.reindexed else []
        if self.new_questions:
            notes.append(f"New in the head, and left out of the comparison:{pairing.listing(self.new_questions, 5)}")
        if skipped := self.skipped_questions:
            notes.append(f"Only shared questions were compared. The head lacks:{pairing.listing(skipped, 5)}")
        return notes


@collector_paused()
def compare(baselines: Sequence[Run], head: Run, settings: Settings) -> Comparison:
    given, head = head, with_baseline_ids(baselines[0], head)
    runs = [*baselines, head]
    if rowless := [run.source for run in runs if not run.rows]:
        raise CannotCompare(f"{rowless[0]} has no rows, so single questions cannot be compared.")
    _check_evaluators(runs)
    keys = pairing.keys([run.rows for run in runs])
    named = [dict(zip(found, run.rows, strict=True)) for found, run in zip(keys, runs, strict=True)]
    shared = set(keys[0]).intersection(*keys[1:])
    skipped = [row.question for key, row in named[0].items() if key not in shared]
    new = [row.question for key, row in named[-1].items() if key not in named[0]]
    if not shared:
        raise CannotCompare(f"{baselines[0].source} and {head.source} have no question in common.")
    if skipped and not settings.shared_only:
        short = next(run for run, found in zip(runs[::-1], named[::-1], strict=True) if named[0].keys() - found)
        raise CannotCompare(
            f"{short.source} lacks {len(skipped)} of the baseline's {len(named[0])} questions:"
            f"{pairing.listing(skipped)}\nRun them too, or pass --shared-only to compare the rest."
        )
    if new and settings.strict:
        raise CannotCompare(f"--strict refuses questions that only the head has:{pairing.listing(new)}")

    # Sorted, so that the order of the rows cannot change a resampled figure.
    position = {key: i for i, key in enumerate(sorted(shared))}
    rarity = golden_rarity(baselines[0].rows)
    orders = [sorted((position[key], i) for i, key in enumerate(found) if key in position) for found in keys]
    rows = [[run.rows[i] for _, i in order] for run, order in zip(runs, orders, strict=True)]
    sides = [
        Side(run, scored, np.array([question for question, _ in order], dtype=np.intp))
        for run, scored, order in zip(runs, score_together(rows, rarity, settings.k), orders, strict=True)
    ]
    metrics = configure({name: metric for side in sides for name, metric in side.scored.metrics.items()}, settings)
    return Comparison(
        baselines=sides[:-1],
        head=sides[-1],
        questions=[named[0][key] for key in position],
        metrics=metrics,
        before={name: _average([side.values(name) for side in sides[:-1]]) for name in metrics},
        after={name: sides[-1].values(name) for name in metrics},
        rarity=rarity,
        cutoffs=settings.k,
        new_questions=new,
        skipped_questions=skipped,
        reindexed=head is not given,
    )


def _average(columns: list[Array]) -> Array:
    counts = (~np.isnan(columns)).sum(axis=0)
    return np.asarray(np.nansum(columns, axis=0) / np.where(counts, counts, np.nan))


def _check_evaluators(runs: Sequence[Run]) -> None:
    makers: dict[str, tuple[str, Run]] = {}
    for run in runs:
        for name in sorted({name for row in run.rows for name, value in row.scores.items() if value is not None}):
            maker = run.evaluators.get(name, "an unnamed evaluator")
            first, other = makers.setdefault(name, (maker, run))
            if maker != first:
                raise CannotCompare(
                    f"'{name}' was scored by {first} in {other.source} and by {maker} in {run.source}. "
                    f"They cannot be compared. Score both with one evaluator:\n  {_rescoring(runs, maker, first)}"
                )


def _rescoring(runs: Sequence[Run], *makers: str) -> str:
    ours = next(filter(None, map(_OUR_EVALUATOR.fullmatch, makers)), None)
    evaluator, model, embedder = ours.groups() if ours else ("judge", "MODEL", None)
    command = ["ragwhy", "regress", *(part for run in runs[:-1] for part in ("--baseline", run.source))]
    command += ["--head", runs[-1].source, "--evaluator", evaluator, "--judge-model", model]
    return shlex.join(command + (["--embedding-model", embedder] if embedder else []))
