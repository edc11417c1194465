"""Two runs, scored and laid side by side, one value for each question and metric."""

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
from ragwhy.core.run import Row, Run
from ragwhy.core.settings import Settings
from ragwhy.formats.columns import unread_notice
from ragwhy.gate import pairing, scales
from ragwhy.gate.labels import edited_labels, under_baseline_labels
from ragwhy.gate.limits import configure
from ragwhy.gate.masking import masked_alike, masked_rows, with_real_questions
from ragwhy.gate.reindex import with_baseline_ids
from ragwhy.gate.seams import parted
from ragwhy.gate.statistics import Array
from ragwhy.metrics import Metric, Scored, score
from ragwhy.metrics.health import SPENDING, pin_answerable
from ragwhy.metrics.lexical import ANSWERS_ON_TOPIC

_OUR_EVALUATOR = re.compile(r"(judge|ragas) \S+ with (\S+)(?: and (\S+))?")


class Side(Struct):
    """One run's scores. Its rows are sorted by question, and `question_of` says which each belongs to."""

    run: Run
    scored: Scored
    question_of: NDArray[np.intp]
    unparted: Sequence[Row] = ()  # the rows as recorded, where joined passages were parted for scoring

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
    cutoffs: list[int]
    new_questions: list[str]
    skipped_questions: list[str]
    reindexed: bool
    edited: dict[int, list[str]]  # head row -> the labels to which the head's file gives another value
    off_scale: dict[str, list[float]]  # values that were taken for gaps
    own_labels: "Comparison | None" = None  # the same, with the head scored by its own labels, where they differ

    def gain(self, name: str) -> Array:
        """Each question's change, positive where it got better; NaN where either run has no score."""
        return np.round((self.after[name] - self.before[name]) * self.metrics[name].sign, 12)

    def measured(self) -> list[Metric]:
        return [metric for name, metric in self.metrics.items() if not np.isnan(self.gain(name)).all()]

    def masked(self) -> "Comparison":
        """The same scores over rows without credentials, so that no excerpt of a row can hold a piece of one."""
        sides = [*self.baselines, self.head, *([self.own_labels.head] if self.own_labels else [])]
        rows = [masked_rows(side.scored.rows) for side in sides]
        if all(shown is side.scored.rows for shown, side in zip(rows, sides, strict=True)):
            return self
        sides = [
            structs.replace(
                side,
                scored=structs.replace(side.scored, rows=new.rows, analysis=new.analysis),
                unparted=masked_rows(side.unparted),
            )
            for side, new in zip(sides, score(rows, self.cutoffs), strict=True)
        ]
        *baselines, head = sides[: len(self.baselines) + 1]
        shown = structs.replace(self, baselines=baselines, head=head, questions=list(masked_rows(self.questions)))
        if self.own_labels:
            shown.own_labels = structs.replace(shown, head=sides[-1], after=self.own_labels.after, own_labels=None)
        return shown

    def notices(self) -> list[str]:
        notes = ["Every passage has a new id, so passages were matched by their text."] if self.reindexed else []
        if self.head.unparted:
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
        if around := list(self.surroundings().values()):
            notes.append(f"The runs' surroundings differ:{pairing.listing(around)}")
        if changed := self._changed_inputs():
            notes.append(f"The runs gave the same questions other inputs ({', '.join(changed)}).")
        for name, values in self.off_scale.items():
            notes.append(
                f"{name} goes up to {self.metrics[name].scale:g}, so {len(values)} of its values, such as "
                f"{values[0]:g}, were taken for gaps."
            )
        named = (s.run.evaluators.get("answered by", "") for s in (*self.baselines, self.head))
        if len(judges := {model for listed in named for model in listed.split(", ") if model}) > 1:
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
        """What the files hold and the gate could not use."""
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
    *baselines, head = masked_alike([*baselines, head])
    given, head = head, with_baseline_ids(baselines[0], head)
    runs = [*baselines, head]
    if rowless := [run.source for run in runs if not run.rows]:
        raise CannotCompare(f"{rowless[0]} has no rows, so single questions cannot be compared.")
    _check_evaluators(runs)
    keys = pairing.keys([run.rows for run in runs])
    reindexed, runs = head is not given, list(with_real_questions(runs, keys))
    *baselines, head = runs
    named = [dict(zip(found, run.rows, strict=True)) for found, run in zip(keys, runs, strict=True)]
    names = _names(named[0])
    shared = set(keys[0]).intersection(*keys[1:])
    skipped = [names.get(key, row.question) for key, row in named[0].items() if key not in shared]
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
    orders = [sorted((position[key], i) for i, key in enumerate(found) if key in position) for found in keys]
    labelled = list(map(pin_answerable, baselines[0].rows))
    relabelled = [
        under_baseline_labels(labelled, keys[0], run.rows, found) for run, found in zip(runs, keys, strict=True)
    ]
    if names:
        relabelled[0] = [
            structs.replace(row, id=names.get(key, row.id)) for key, row in zip(keys[0], relabelled[0], strict=True)
        ]
        named[0] |= {key: structs.replace(named[0][key], id=name) for key, name in names.items()}
    rows = [[found[i] for _, i in order] for found, order in zip(relabelled, orders, strict=True)]
    own = [head.rows[i] for _, i in orders[-1]]
    edited = {i: names for i, names in enumerate(map(edited_labels, rows[-1], own)) if names}
    if edited:
        runs, orders = [*runs, head], [*orders, orders[-1]]
        rows.append([own[i] if i in edited else row for i, row in enumerate(rows[-1])])
    apart = parted(rows)
    sides = [
        Side(run, scored, np.array([question for question, _ in order], dtype=np.intp), () if apart is rows else whole)
        for run, scored, order, whole in zip(runs, score(apart, settings.k), orders, rows, strict=True)
    ]
    metrics = configure({name: metric for side in sides for name, metric in side.scored.metrics.items()}, settings)
    wild = _fit_scales(metrics, sides)
    *earlier, last = sides[: len(baselines) + 1]
    comparison = Comparison(
        baselines=earlier,
        head=last,
        questions=[named[0][key] for key in position],
        metrics=metrics,
        before={name: _average([side.values(name) for side in earlier]) for name in metrics},
        after={name: last.values(name) for name in metrics},
        cutoffs=settings.k,
        new_questions=new,
        skipped_questions=skipped,
        reindexed=reindexed,
        edited=edited,
        off_scale=wild,
    )
    _excuse_terser_answers(comparison)
    if edited:
        after = comparison.after | {n: sides[-1].values(n) for n in metrics if n != ANSWERS_ON_TOPIC.name}
        comparison.own_labels = structs.replace(comparison, head=sides[-1], after=after)
    return comparison


def _names(questions: dict[str, Row]) -> dict[str, str]:
    """Results name a row by its id, or else its question. Rows that only their inputs tell apart get an id here."""
    times, seen, names = Counter(row.question for row in questions.values()), Counter[str](), {}
    for key, row in tracked("Naming the rows", sorted(item for item in questions.items() if item[1].inputs)):
        if row.id is None and times[row.question] > 1:
            seen[name := f"{row.question} [{caption(row.inputs)}]"] += 1
            names[key] = name if seen[name] == 1 else f"{name} {seen[name]}"
    return names


def _fit_scales(metrics: dict[str, Metric], sides: list[Side]) -> dict[str, list[float]]:
    """Give each imported score its scale, and turn the values that are off it into gaps. Return those."""
    wild: dict[str, list[float]] = {}
    for name, metric in metrics.items():
        columns = [side.scored.values[name] for side in sides if name in side.scored.values]
        if name in SPENDING and (columns[0] > 0).any():  # so that tolerances are shares
            scale = float(np.nanmean(columns[0]))
            metrics[name] = structs.replace(metric, scale=scale, step=metric.step * scale)
        if not metric.imported:
            continue
        scale = scales.common_scale(name, columns) if metric.gated else max(map(scales.scale_of, columns))
        metric = metrics[name] = structs.replace(metric, scale=scale, step=metric.step * scale)
        for column in columns if metric.gated else ():
            if (off := scales.off_scale(metric, column)).any():
                wild.setdefault(name, []).extend(column[off].tolist())
                column[off] = np.nan
    return wild


def _excuse_terser_answers(comparison: Comparison) -> None:
    """An answer that is part of the other run's answer is on the same subject, even if it repeats no question."""
    before, after = (values[ANSWERS_ON_TOPIC.name] for values in (comparison.before, comparison.after))
    unsure = np.flatnonzero((np.nan_to_num(before - after) != 0) | (before + after == 0))
    sides = [
        (side.scored.analysis, np.searchsorted(side.question_of, unsure))
        for side in (comparison.baselines[0], comparison.head)
    ]
    for (run, rows), (other, other_rows) in (sides, sides[::-1]):
        said = Bag.of(*run.index.text_terms(run.fields.answer[rows]), np.arange(len(rows)), run.weights)
        repeated = said.share(Haystack(run.index, Lists.of(other.fields.answer[other_rows])).find(said).found) > 0.5
        agreeing = unsure[repeated & ~run.silent[rows] & ~other.silent[other_rows]]
        before[agreeing] = after[agreeing] = 1.0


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
