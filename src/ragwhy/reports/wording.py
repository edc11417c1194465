"""The sentences and table cells that the terminal, Markdown, HTML and JUnit reports share."""

import re
from collections import defaultdict
from collections.abc import Sequence

from ragwhy.core.text import clip, count
from ragwhy.evidence import Cause
from ragwhy.evidence.results import Experiment
from ragwhy.gate import Gate, MetricChange, QuestionChange
from ragwhy.gate.results import State
from ragwhy.gate.rewording import ADVICE
from ragwhy.investigator import Investigation
from ragwhy.investigator.results import Replay
from ragwhy.metrics.health import REFUSALS, RETRIEVED, SPENDING, WELL_FORMED, figure
from ragwhy.metrics.lexical import PASSAGES_ON_TOPIC
from ragwhy.reports import pointers

CODE_SPAN = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")
_STATES: dict[State, str] = {
    "stable": "no regression",
    "silent": "silent regression: retrieval fell while the answers still look fine",
    "visible": "retrieval fell, and the answers fell with it",
    "generation_only": "the answers got worse while retrieval held",
    "pipeline": "the pipeline's calls fail or take longer",
}
_EXTERNAL_CAUSES = {  # With these causes, lower scores do not show that retrieval or the answers got worse.
    "judge_drift": "the judge changed",
    "golden_set_changed": "the golden set changed",
    "errors": "the pipeline's calls fail",
}
_SUBJECTS = {"retrieval": "retrieval was", "generation": "the answers were"}
_NOT_QUALITY = (RETRIEVED.name, WELL_FORMED.name, REFUSALS.name)  # These show only that something came back.
COLUMNS = ["baseline", "head", "change", "95% interval", "status"]
SLICE_COLUMNS = ["tag", "questions", "its worst metric", *COLUMNS[:3], "status"]


def verdict(gate: Gate) -> str:
    return "PASS" if gate.passed else "FAIL"


def headline(gate: Gate, causes: Sequence[Cause] = ()) -> str:
    """What happened. The causes, once known, may show that the scores fell for another reason than quality."""
    if not causes:
        return _measured_headline(gate)
    from ragwhy.evidence.columns import ANSWERS_STAYED  # The gate alone need not wait for this import.

    if gate.state == "generation_only" and any(cause.stage == "retrieval" for cause in causes):
        return "the answers got worse, after a change in their passages"
    external = " and ".join(dict.fromkeys(_EXTERNAL_CAUSES[c.kind] for c in causes if c.kind in _EXTERNAL_CAUSES))
    answers_unchanged = all(any(line.startswith(ANSWERS_STAYED) for line in cause.evidence) for cause in causes)
    if answers_unchanged and gate.state == "visible" and not (gate.passed or external):
        return "the passages changed, and the answers did not follow"
    if gate.passed or not external:
        return _measured_headline(gate)
    if all(cause.kind in _EXTERNAL_CAUSES for cause in causes):
        return f"{external}, and the scores fell with that"
    return f"{_measured_headline(gate)}; also, {external}"


def _measured_headline(gate: Gate) -> str:
    measured = [metric for metric in gate.metrics if metric.name not in _NOT_QUALITY]
    quality = [metric for metric in measured if metric.gated]
    unjudged = {
        stage: f"{subject} not {'gated' if any(metric.stage == stage for metric in measured) else 'measured'}"
        for stage, subject in _SUBJECTS.items()
        if all(metric.stage != stage for metric in quality)
    }
    caveat = f" ({' and '.join(unjudged.values())})" if unjudged else ""
    if gate.passed and gate.inconclusive:
        moved = ", ".join(metric.name for metric in gate.inconclusive)
        why = "a change of wording" if all(metric.reason == ADVICE for metric in gate.inconclusive) else "chance"
        how = f"fell, perhaps by {why}" if all(metric.gated for metric in gate.inconclusive) else "moved"
        return f"but inconclusive: {moved} {how}{caveat}"
    failed = [metric for metric in (*gate.metrics, *gate.slices) if metric.status == "fail"]
    if not (gate.passed or failed) and gate.state == "pipeline":  # Only the command of --check fails with no metric.
        return "the scores hold, but the check fails"
    if failed and gate.state != "pipeline" and all(metric.drop <= 0 for metric in failed):
        return f"no mean fell, but {failed[0].name} breaks a rule of yours"
    if failed and all(metric.name in SPENDING for metric in failed):
        return "the pipeline's calls cost more"
    if gate.state == "visible" and all(metric.stage != "generation" for metric in failed):
        return "retrieval fell, and the answers may have too"
    if gate.state == "generation_only":
        if any(metric.stage == "retrieval" and metric.status == "inconclusive" for metric in quality):
            return "the answers got worse, and retrieval may have too"
        # Passages on the right subject may still lack the answer.
        if all(metric.name == PASSAGES_ON_TOPIC.name for metric in quality if metric.stage == "retrieval"):
            return f"the answers got worse ({unjudged.get('retrieval', 'retrieval has no labels')})"
    if gate.state == "retrieval_only":
        return f"retrieval fell ({unjudged.get('generation', 'the answers were not measured')})"
    return _STATES[gate.state] + (caveat if gate.passed else "")


def coverage(gate: Gate) -> str:
    if gate.measured is None:
        whole = f" of {gate.golden_size}" if gate.golden_size > gate.questions else ""
        return f"{gate.questions}{whole} questions" if gate.questions else ""
    return f"{gate.measured} of {gate.golden_size} questions measured"


def tally(gate: Gate) -> str:
    """How many questions got worse, and how many got better."""
    if not gate.questions:
        return ""
    better = "" if gate.helped is None else f", and {gate.helped:,} got better"
    return f"{len(gate.hurt):,} of {gate.questions:,} questions got worse{better}"


def rules(gate: Gate, among: Sequence[MetricChange] | None = None) -> list[str]:
    """Which rule failed each metric. This needs saying, since a metric can fail although its interval includes zero."""
    by_rule = defaultdict(list)
    for metric in (*gate.metrics, *gate.slices) if among is None else among:
        if metric.status == "fail":
            by_rule[metric.tag, metric.reason].append(metric.name)
    return [
        f"{', '.join(names)} failed{f' within {tag!r}' * (tag is not None)}: {rule}."
        for (tag, rule), names in by_rule.items()
    ]


def metric_cells(metric: MetricChange) -> list[str]:
    interval = " to ".join(figure(metric.name, end, "+", 2) for end in (metric.low, metric.high) if end is not None)
    status = metric.status if metric.gated or metric.status in ("fail", "inconclusive") else "not gated"
    name = metric.name if metric.higher_is_better else f"{metric.name} ↓"
    figures = [figure(metric.name, metric.baseline), figure(metric.name, metric.head)]
    return [name, *figures, figure(metric.name, metric.delta, "+"), interval, status]


def slice_cells(change: MetricChange) -> list[str]:
    name, *figures, _, status = metric_cells(change)
    return [change.tag or "", str(change.questions), name, *figures, status]


def inconclusive(gate: Gate) -> list[str]:
    moves = (
        (m, f"got worse by {figure(m.name, m.drop)}" if m.gated else f"moved by {m.delta:+.3f}")
        for m in gate.inconclusive
    )
    return [f"Inconclusive: {metric.name} {move}, which {metric.reason}." for metric, move in moves]


def other_changes(result: Investigation) -> list[str]:
    return [
        *(f"Symptom: {change.summary}." for change in result.symptoms),
        *(f"Also changed, harmlessly: {change.summary}." for change in result.bystanders),
        *result.hints,
    ]


def score_changes(change: QuestionChange, limit: int = 2) -> str:
    changes = list(change.changes.items())[:limit]
    return ", ".join(f"{name} {' → '.join(figure(name, v, places=2) for v in values)}" for name, values in changes)


def question_text(change: QuestionChange, width: int) -> str:
    return clip(change.question, width) + (f" [{change.inputs}]" if change.inputs else "")


def plain_text(result: Investigation, limit: int = 50) -> str:
    """The verdict, the causes and the first `limit` questions that got worse, for a test runner to show."""
    gate = result.gate
    lines = [f"{verdict(gate)}: {headline(gate, result.causes)}; {coverage(gate)}".rstrip("; ")]
    for title, cause in titled_causes(result):
        lines.append(f"{title} ({cause_label(cause)}): {cause.summary}")
        for pointer in pointers.for_cause(cause, result):
            parts = (f"{pointer.label}: {pointer.code}{pointer.text}", pointer.note, *pointer.diff)
            lines += [f"  {part}" for part in parts if part]
        lines += [f"  {line}" for line in (*cause.evidence, *(f"Try: {tip}" for tip in advice(cause, result)))]
    lines += [f"  {reason}" for reason in gate.reasons]
    if gate.hurt and gate.hurt[0].question:
        lines.append(f"Got worse ({len(gate.hurt)}):")
        lines += [f"  {question_text(change, 200)!r}  {score_changes(change)}" for change in gate.hurt[:limit]]
        if len(gate.hurt) > limit:
            lines.append(f"  and {len(gate.hurt) - limit} more")
    return "\n".join(lines)


def worst_slices(gate: Gate) -> list[MetricChange]:
    """For each tag, the metric that fared worst; the worst tag first. A tag that every question has is left out."""
    whole = {metric.name: metric for metric in gate.metrics}
    informative = {
        change.tag
        for change in gate.slices
        if change.questions < whole[change.name].questions or change.status == "fail" != whole[change.name].status
    }
    worst: dict[str | None, MetricChange] = {}
    for change in sorted(gate.slices, key=lambda change: (change.status != "fail", -change.drop)):
        if change.tag in informative:
            worst.setdefault(change.tag, change)
    return list(worst.values())


def unmeasured(gate: Gate) -> list[str]:
    by_need = defaultdict(list)
    for name, needs in gate.unmeasured.items():
        by_need[needs].append(name)
    return [f"Not measured: {', '.join(names)} (needs {needs})." for needs, names in by_need.items()]


def titled_causes(result: Investigation) -> list[tuple[str, Cause]]:
    return [("Cause", cause) for cause in result.causes] + [
        ("Lead, if the drop is real", lead) for lead in result.leads
    ]


def cause_label(cause: Cause) -> str:
    basis = ""
    if cause.source == "model":
        checked = f", found by the model and checked on {cause.checked} rows"
        basis = checked if cause.checked else ", named by the model"
    tested = f", {cause.experiment.status}" if cause.experiment else ""
    return f"{cause.stage}: {cause.kind}, {cause.confidence} confidence{basis}{tested}"


def advice(cause: Cause, result: Investigation) -> list[str]:
    """What to try, unless a tested patch already mends the cause."""
    is_mended = cause.proved_hunks and result.fix and result.fix.kind != "reversal"
    return [] if is_mended else [cause.fix]


def accounts_for(cause: Cause, gate: Gate) -> str:
    if explained := len({change.id for change in gate.hurt}.intersection(cause.questions)):
        return f"This accounts for {explained:,} of the {len(gate.hurt):,} questions that got worse"
    return f"This shows in {count(len(cause.questions), 'question')}"


def experiment(cause: Cause) -> Experiment | None:
    """The cause's experiment, unless its result is withheld or already shown beside a confirmed line."""
    return cause.experiment if cause.experiment and cause.experiment.result and not cause.proved_hunks else None


def replay_text(replay: Replay) -> str:
    spent, unit = (replay.calls, "calls") if replay.runs is None else (replay.runs, "runs")
    return f"{' '.join(replay.findings)} ({spent} of {replay.budget} {unit})".lstrip()


def spending(gate: Gate) -> list[str]:
    if not (spent := gate.spent):
        return []
    price = f" (${spent.cost:.2f})" if spent.cost and spent.cost >= 0.005 else ""
    calls = f"The app's models: {count(spent.paid_calls, 'paid call')}{price} and {spent.replayed_calls:,} replayed"
    texts = f"; {count(spent.paid_texts, 'text')} embedded and {spent.replayed_texts:,} replayed"
    return [f"{calls}{texts * bool(spent.paid_texts or spent.replayed_texts)}."]


def provenance(result: Investigation) -> str:
    if result.model is not None:
        return f"Model {result.model}: {result.usage}."
    spent = f" A failed attempt took {result.usage}." if result.usage else ""
    return f"No model was used: this comes from the measurements alone.{spent}"


def opinion_title(cause: Cause) -> str:
    if cause.opinion and cause.opinion.still_right:
        return "The model finds these answers still right, in other words"
    if cause.opinion and cause.opinion.kind != cause.kind:
        return f"The model dissents, for {cause.opinion.kind}"
    return "In the model's words"
