"""The sentences that every view shares."""

import json
from collections import defaultdict

from ragwhy.evidence import Cause
from ragwhy.gate import Gate, MetricChange, Mover
from ragwhy.gate.results import State
from ragwhy.investigator import Investigation
from ragwhy.investigator.results import Replay
from ragwhy.text import clip
from ragwhy.tracing import Step

_STATES: dict[State, str] = {
    "stable": "no regression",
    "silent": "silent regression: retrieval fell while the answers still look fine",
    "visible": "retrieval fell, and the answers fell with it",
    "generation_only": "the answers got worse while retrieval held",
    "retrieval_only": "retrieval fell (no answers were measured)",
    "pipeline": "the pipeline's calls fail or take longer",
}
COLUMNS = ["baseline", "head", "change", "95% interval", "status"]
SLICE_COLUMNS = ["tag", "questions", "its worst metric", *COLUMNS[:3], "status"]


def verdict(gate: Gate) -> str:
    return "PASS" if gate.passed else "FAIL"


def headline(gate: Gate) -> str:
    if gate.passed and gate.inconclusive:
        return f"but inconclusive: {', '.join(metric.name for metric in gate.inconclusive)} fell, perhaps by chance"
    if gate.state == "generation_only" and not any(metric.stage == "retrieval" for metric in gate.metrics):
        return "the answers got worse (retrieval was not measured)"
    return _STATES[gate.state]


def metric_cells(metric: MetricChange) -> list[str]:
    interval = "" if metric.low is None else f"{metric.low:+.2f} to {metric.high:+.2f}"
    status = metric.status if metric.gated or metric.status == "fail" else "not gated"
    name = metric.name if metric.higher_is_better else f"{metric.name} ↓"
    return [name, f"{metric.baseline:.3f}", f"{metric.head:.3f}", f"{metric.delta:+.3f}", interval, status]


def slice_cells(change: MetricChange) -> list[str]:
    name, *figures, _, status = metric_cells(change)
    return [change.tag or "", str(change.questions), name, *figures, status]


def inconclusive(gate: Gate) -> list[str]:
    return [f"Inconclusive: {m.name} got worse by {m.drop:.3f}, which {m.reason}." for m in gate.inconclusive]


def asides(found: Investigation) -> list[str]:
    return [
        *(f"Symptom: {change.summary}." for change in found.symptoms),
        *(f"Also changed, harmlessly: {change.summary}." for change in found.bystanders),
        *found.hints,
    ]


def moved(mover: Mover, limit: int = 2) -> str:
    return ", ".join(f"{name} {old:.2f} → {new:.2f}" for name, (old, new) in list(mover.changes.items())[:limit])


def failure(gate: Gate, limit: int = 50) -> str:
    lines = [f"{verdict(gate)}: {headline(gate)}", *(f"  {reason}" for reason in gate.reasons)]
    if gate.hurt and gate.hurt[0].question:
        lines += [
            f"Got worse ({len(gate.hurt)}):",
            *(f"  {clip(m.question, 200)!r}  {moved(m)}" for m in gate.hurt[:limit]),
        ]
    return "\n".join(lines + [f"  and {len(gate.hurt) - limit} more"] * (len(gate.hurt) > limit))


def worst_slices(gate: Gate) -> list[MetricChange]:
    """For each tag, the metric that fared worst; the worst tag first."""
    worst: dict[str | None, MetricChange] = {}
    for change in sorted(gate.slices, key=lambda change: (change.status != "fail", -change.drop)):
        worst.setdefault(change.tag, change)
    return list(worst.values())


def unmeasured(gate: Gate) -> list[str]:
    by_need = defaultdict(list)
    for name, needs in gate.unmeasured.items():
        by_need[needs].append(name)
    return [f"Not measured: {', '.join(names)} (needs {needs})." for needs, names in by_need.items()]


def cause_label(cause: Cause) -> str:
    basis = ", on the model's word alone" if cause.source == "model" else ""
    tested = f", {cause.experiment.status}" if cause.experiment else ""
    return f"{cause.stage}: {cause.kind}, {cause.confidence} confidence{basis}{tested}"


def accounts_for(cause: Cause, gate: Gate) -> str:
    hurt = {mover.id for mover in gate.hurt}.union(cause.questions)
    return f"This accounts for {len(cause.questions)} of the {len(hurt)} questions that got worse"


def replay_text(replay: Replay) -> str:
    return f"{' '.join(replay.findings)} ({replay.calls} of {replay.budget} calls)"


def provenance(found: Investigation) -> str:
    if found.model is not None:
        return f"Model {found.model}: {found.usage}."
    spent = f" A failed attempt took {found.usage}." if found.usage else ""
    return f"No model was used: this comes from the measurements alone.{spent}"


def opinion_title(cause: Cause) -> str:
    dissents = cause.opinion is not None and cause.opinion.kind != cause.kind
    return f"The model dissents, for {cause.opinion.kind}" if cause.opinion and dissents else "In the model's words"


def step_summary(step: Step) -> str:
    figures = step.attributes
    if "input_tokens" in figures:
        cost = f", ${figures['cost']:.4f}" if "cost" in figures else ""
        return f"{figures['input_tokens']:,} tokens in, {figures.get('output_tokens', 0):,} out{cost}"
    if step.kind == "tool":
        arguments = ", ".join(f"{name}={value!r}" for name, value in step.content.get("arguments", {}).items())
        return f"({arguments}) → {'a repeat, not run' if figures.get('repeated') else step.content.get('result', '')}"
    if step.kind == "agent":
        counts = [f"{figures[n]} {n.replace('_', ' ')}" for n in ("retries", "sent_back", "dropped") if figures.get(n)]
        return ", ".join([str(figures.get("model", "")), *counts])
    return str(step.content.get("summary", ""))


def step_sections(step: Step) -> list[tuple[str, str]]:
    """A step's content as titled texts, with each message to or from a model on its own."""
    sections = []
    for name, value in step.content.items():
        if name in ("sent", "received"):
            sections += [(f"{name}: {part['kind']} {part.get('tool', '')}".strip(), part["content"]) for part in value]
        elif value:
            sections.append((name, value))
    return [(title, v if isinstance(v, str) else json.dumps(v, indent=1, ensure_ascii=False)) for title, v in sections]
