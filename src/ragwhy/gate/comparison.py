"""Scores the baselines and the head, and pairs the scores: one value for each question and metric."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from ragwhy.core.conversation import HISTORY, caption
from ragwhy.core.errors import CannotCompare
from ragwhy.core.garbage import collector_paused
from ragwhy.core.index import Lists
from ragwhy.core.overlap import Bag, Haystack
from ragwhy.core.progress import tracked
from ragwhy.core.run import ANSWERED_BY, Row, Run, with_labelled_ids
from ragwhy.core.settings import Settings
from ragwhy.formats.columns import unread_notice
from ragwhy.gate import pairing
from ragwhy.gate.labels import edited_labels, under_baseline_labels
from ragwhy.gate.limits import configure
from ragwhy.gate.masking import masked_alike, masked_rows, with_real_questions
from ragwhy.gate.reindex import with_baseline_ids
from ragwhy.gate.scales import fit_scales
from ragwhy.gate.seams import split_joined
from ragwhy.gate.statistics import Array
from ragwhy.metrics import Metric, Scored, score
from ragwhy.metrics.lexical import ANSWERS_ON_TOPIC

_OUR_EVALUATOR = re.compile(r"(judge|ragas) \S+ with (\S+)(?: and (\S+))?")


class Side(Struct):
    """One run's scores. Its rows are sorted by question, and `question_of` says which each belongs to."""

    run: Run
    scored: Scored
    question_of: NDArray[np.intp]
    unsplit: Sequence[Row] = ()  # The rows as recorded, if their joined passages were split for scoring.

    def mean(self, values: Array) -> Array:
        """Average the repeats of each question, ignoring missing scores."""
        known = ~np.isnan(values)
        counts = np.bincount(self.question_of, known)
        return np.bincount(self.question_of, np.where(known, values, 0)) / np.where(counts, counts, np.nan)

    def values(self, name: str) -> Array:
        return self.mean(self.scored.values.get(name, np.full(len(self.question_of), np.nan)))

    def expects_scores(self) -> NDArray[np.bool_]:
        """The questions that should have scores, since not all of their rows are excused from scoring."""
        return self.mean(self.scored.analysis.excused.astype(float)) < 1


class Comparison(Struct):
    baselines: list[Side]
    head: Side
    questions: list[Row]  # One row of the first baseline for each question.
    metrics: dict[str, Metric]
    before: dict[str, Array]  # Each metric's score for each question, averaged over the baselines.
    after: dict[str, Array]
    cutoffs: list[int]
    new_questions: list[str]
    skipped_questions: list[str]
    recorded_ids: list[list[str] | None]  # Each head row's own ids, if a re-index made scoring use the baseline's.
    edited: dict[int, list[str]]  # For each head row that changes the baseline's labels, the names of those labels.
    off_scale: dict[str, list[float]]  # Impossible values of each metric, which are treated as missing.
    own_labels: "Comparison | None" = None  # This comparison with the head scored by its own labels, if it edits any.

    def gain(self, name: str) -> Array:
        """Each question's change, positive where it got better; NaN where either run has no score."""
        return np.round((self.after[name] - self.before[name]) * self.metrics[name].sign, 12)

    def measured(self) -> list[Metric]:
        return [metric for name, metric in self.metrics.items() if not np.isnan(self.gain(name)).all()]

    def masked(self) -> "Comparison":
        """A copy whose rows have their credentials masked, so that no excerpt can contain part of one."""
        sides = [*self.baselines, self.head, *([self.own_labels.head] if self.own_labels else [])]
        rows = [masked_rows(side.scored.rows) for side in sides]
        if all(masked is side.scored.rows for masked, side in zip(rows, sides, strict=True)):
            return self
        sides = [
            structs.replace(
                side,
                scored=structs.replace(side.scored, rows=new.rows, analysis=new.analysis),
                unsplit=masked_rows(side.unsplit),
            )
            for side, new in zip(sides, score(rows, self.cutoffs), strict=True)
        ]
        *baselines, head = sides[: len(self.baselines) + 1]
        masked = structs.replace(self, baselines=baselines, head=head, questions=list(masked_rows(self.questions)))
        if self.own_labels:
            masked.own_labels = structs.replace(masked, head=sides[-1], after=self.own_labels.after, own_labels=None)
        return masked

    def notices(self) -> list[str]:
        notes = ["Every passage has a new id, so passages were matched by their text."] if self.recorded_ids else []
        if self.head.unsplit:
            notes.append("Passages were joined into one text, and were parted where they recur beside others.")
        if self.new_questions:
            notes.append(f"New in the head, and left out of the comparison:{pairing.listing(self.new_questions, 5)}")
        if skipped := self.skipped_questions:
            notes.append(f"Only shared questions were compared. The head lacks:{pairing.listing(skipped, 5)}")
        if self.edited:
            questions = len(set(self.head.question_of[list(self.edited)].tolist()))
            fields = ", ".join(dict.fromkeys(name for names in self.edited.values() for name in names))
            notes.append(
                f"The labels of {questions} of {len(self.questions)} questions differ between the runs ({fields}), so "
                "the head must pass under both. If the edit is deliberate, pass the new labels as --golden FILE, or "
                "make a new baseline."
            )
        if differences := list(self.surroundings().values()):
            notes.append(f"The runs' surroundings differ:{pairing.listing(differences)}")
        if changed := self._changed_inputs():
            notes.append(f"The runs gave the same questions other inputs ({', '.join(changed)}).")
        for name, values in self.off_scale.items():
            notes.append(
                f"{name} goes up to {self.metrics[name].scale:g}, so {len(values)} of its values, such as "
                f"{values[0]:g}, were taken for gaps."
            )
        listed_judges = (s.run.evaluators.get(ANSWERED_BY, "") for s in (*self.baselines, self.head))
        if len(judges := {model for listed in listed_judges for model in listed.split(", ") if model}) > 1:
            models = ", ".join(sorted(judges))
            notes.append(f"The judge's name stood for different models ({models}), so scores may differ.")
        return notes + self.reading_notices()

    def surroundings(self) -> dict[str, str]:
        """Each model, dotenv variable and package that differs between the runs, with its two values."""
        before, after = (side.run.surroundings for side in (self.baselines[0], self.head))
        return before.differences(after) if before and after else {}

    def _changed_inputs(self) -> list[str]:
        asked = [self.questions[i].inputs for i in self.head.question_of.tolist()]
        pairs = ((old, row.inputs) for old, row in zip(asked, self.head.scored.rows, strict=True) if old and row.inputs)
        return sorted({name for old, new in pairs for name in old | new if old.get(name) != new.get(name)} - {HISTORY})

    def reading_notices(self) -> list[str]:
        """Notices about the data in the runs' files that the gate could not use."""
        unread = dict.fromkeys(name for side in (*self.baselines, self.head) for name in side.run.unread)
        imported = (name for name, metric in self.metrics.items() if metric.imported)
        empty = [name for name in imported if np.isnan([self.before[name], self.after[name]]).all()]
        old, new, measured = self.baselines[0].run.means, self.head.run.means, {m.name for m in self.measured()}
        moved = (name for name in old | new if old.get(name) != new.get(name) and name not in measured)
        means = [f"{name} {old.get(name, 'absent')} → {new.get(name, 'absent')}" for name in moved]
        notes = {
            "Empty in both runs, so not compared: {}.": empty,
            "These means differ, and are not gated, since no row has them: {}. Give each row its score.": means,
        }
        notices = [unread_notice(unread, self.head.run.columns)] if unread else []
        return notices + [note.format(", ".join(names)) for note, names in notes.items() if names]


@collector_paused()
def compare(baselines: Sequence[Run], head: Run, settings: Settings) -> Comparison:
    *baselines, recorded_head = masked_alike([*baselines, head])
    recorded_head = structs.replace(recorded_head, rows=with_labelled_ids(recorded_head.rows, baselines[0].rows))
    head = with_baseline_ids(baselines[0], recorded_head)
    runs = [*baselines, head]
    if rowless := [run.source for run in runs if not run.rows]:
        raise CannotCompare(f"{rowless[0]} has no rows, so single questions cannot be compared.")
    _check_evaluators(runs)
    keys = pairing.keys([run.rows for run in runs])
    runs = with_real_questions(runs, keys)
    questions, head_rows = (dict(zip(keys[i], runs[i].rows, strict=True)) for i in (0, -1))
    ids = _ids_from_inputs(questions)
    shared = set(keys[0]).intersection(*keys[1:])
    skipped = [ids.get(key, row.question) for key, row in questions.items() if key not in shared]
    new = [row.question for key, row in head_rows.items() if key not in questions]
    if not shared:
        raise CannotCompare(f"{runs[0].source} and {head.source} have no question in common.")
    if skipped and not settings.shared_only:
        incomplete = [run for run, run_keys in zip(runs, keys, strict=True) if questions.keys() - run_keys]
        raise CannotCompare(
            f"{incomplete[-1].source} lacks {len(skipped)} of the baseline's {len(questions)} questions:"
            f"{pairing.listing(skipped)}\nRun them too, or pass --shared-only to compare the rest."
        )
    if new and settings.strict:
        raise CannotCompare(f"--strict refuses questions that only the head has:{pairing.listing(new)}")

    # The questions are sorted, so that the order of the rows cannot change a resampled figure.
    position = {key: i for i, key in enumerate(sorted(shared))}
    orders = [sorted((position[key], i) for i, key in enumerate(run_keys) if key in position) for run_keys in keys]
    rows = under_baseline_labels(runs, keys)
    if ids:
        rows[0] = [structs.replace(row, id=ids.get(key, row.id)) for key, row in zip(keys[0], rows[0], strict=True)]
        questions |= {key: structs.replace(questions[key], id=name) for key, name in ids.items()}
    rows = [[run_rows[i] for _, i in order] for run_rows, order in zip(rows, orders, strict=True)]
    self_labelled = [runs[-1].rows[i] for _, i in orders[-1]]
    edited = {i: labels for i, labels in enumerate(map(edited_labels, rows[-1], self_labelled)) if labels}
    if edited:  # The head is then scored a second time, by its own labels.
        runs, orders = [*runs, runs[-1]], [*orders, orders[-1]]
        rows.append([self_labelled[i] if i in edited else row for i, row in enumerate(rows[-1])])
    split = split_joined(rows)
    sides = [
        Side(run, scored, np.array([question for question, _ in order], dtype=np.intp), () if split is rows else whole)
        for run, scored, order, whole in zip(runs, score(split, settings.k), orders, rows, strict=True)
    ]
    metrics = configure({name: metric for side in sides for name, metric in side.scored.metrics.items()}, settings)
    off_scale = fit_scales(metrics, [side.scored.values for side in sides])
    *baseline_sides, head_side = sides[: len(baselines) + 1]
    comparison = Comparison(
        baselines=baseline_sides,
        head=head_side,
        questions=[questions[key] for key in position],
        metrics=metrics,
        before={name: _average([side.values(name) for side in baseline_sides]) for name in metrics},
        after={name: head_side.values(name) for name in metrics},
        cutoffs=settings.k,
        new_questions=new,
        skipped_questions=skipped,
        recorded_ids=[] if head is recorded_head else [recorded_head.rows[i].context_ids for _, i in orders[-1]],
        edited=edited,
        off_scale=off_scale,
    )
    _count_agreeing_answers_on_topic(comparison)
    if edited:
        after = comparison.after | {n: sides[-1].values(n) for n in metrics if n != ANSWERS_ON_TOPIC.name}
        comparison.own_labels = structs.replace(comparison, head=sides[-1], after=after)
    return comparison


def _ids_from_inputs(questions: dict[str, Row]) -> dict[str, str]:
    """Make an id for each row that has none and differs from another only in its inputs, so results can name it."""
    counts, seen, ids = Counter(row.question for row in questions.values()), Counter[str](), {}
    for key, row in tracked("Naming the rows", sorted(item for item in questions.items() if item[1].inputs)):
        if row.id is None and counts[row.question] > 1:
            seen[name := f"{row.question} [{caption(row.inputs)}]"] += 1
            ids[key] = name if seen[name] == 1 else f"{name} {seen[name]}"
    return ids


def _count_agreeing_answers_on_topic(comparison: Comparison) -> None:
    """An answer that mostly repeats the other run's is on topic, even if it has none of the question's words."""
    before, after = (values[ANSWERS_ON_TOPIC.name] for values in (comparison.before, comparison.after))
    unsure = np.flatnonzero((np.nan_to_num(before - after) != 0) | (before + after == 0))
    sides = [
        (side.scored.analysis, np.searchsorted(side.question_of, unsure))
        for side in (comparison.baselines[0], comparison.head)
    ]
    for (run, rows), (other, other_rows) in (sides, sides[::-1]):
        terms = Bag.of(*run.index.text_terms(run.fields.answer[rows]), np.arange(len(rows)), run.weights)
        repeated = terms.share(Haystack(run.index, Lists.of(other.fields.answer[other_rows])).find(terms).matched) > 0.5
        agreeing = unsure[repeated & ~run.silent[rows] & ~other.silent[other_rows]]
        before[agreeing] = after[agreeing] = 1.0


def _average(columns: list[Array]) -> Array:
    counts = (~np.isnan(columns)).sum(axis=0)
    return np.asarray(np.nansum(columns, axis=0) / np.where(counts, counts, np.nan))


def _check_evaluators(runs: Sequence[Run]) -> None:
    first_seen: dict[str, tuple[str, Run]] = {}
    for run in runs:
        for name in sorted({name for row in run.rows for name, value in row.scores.items() if value is not None}):
            evaluator = run.evaluators.get(name, "an unnamed evaluator")
            first, other = first_seen.setdefault(name, (evaluator, run))
            if evaluator != first:
                raise CannotCompare(
                    f"'{name}' was scored by {first} in {other.source} and by {evaluator} in {run.source}. "
                    "They cannot be compared. Score both with one evaluator:\n  "
                    + _rescoring_command(runs, evaluator, first)
                )


def _rescoring_command(runs: Sequence[Run], *evaluators: str) -> str:
    built_in = next(filter(None, map(_OUR_EVALUATOR.fullmatch, evaluators)), None)
    evaluator, model, embedder = built_in.groups() if built_in else ("judge", "MODEL", None)
    command = ["ragwhy", "regress", *(part for run in runs[:-1] for part in ("--baseline", run.source))]
    command += ["--head", runs[-1].source, "--evaluator", evaluator, "--judge-model", model]
    return shlex.join(command + (["--embedding-model", embedder] if embedder else []))
