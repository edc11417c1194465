"""Describes a trace's steps for the terminal and the HTML page, and prints them as a tree."""

import json
from collections.abc import Iterator

from ragwhy.core.errors import SettingsError
from ragwhy.core.text import clip
from ragwhy.core.tracing import Step
from ragwhy.reports import terminal, wording
from ragwhy.reports.screen import Screen
from ragwhy.reports.trace import Trace

NAMED_KINDS = ("probe", "agent", "tool")  # These steps are shown with their kind, which their names do not reveal.


def worth_showing(step: Step) -> bool:
    """Probes that found nothing would only crowd a view."""
    return step.kind != "probe" or bool(step.content or step.error)


def summary(step: Step) -> str:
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


def sections(step: Step) -> list[tuple[str, str]]:
    """A step's content as titled texts, with each message to or from a model on its own."""
    sections = []
    for name, value in step.content.items():
        if name in ("sent", "received"):
            sections += [(f"{name}: {part['kind']} {part.get('tool', '')}".strip(), part["content"]) for part in value]
        elif value:
            sections.append((name, value))
    return [(title, v if isinstance(v, str) else json.dumps(v, indent=1, ensure_ascii=False)) for title, v in sections]


def show_trace(screen: Screen, trace: Trace) -> None:
    if result := trace.result:
        terminal.show_verdict(screen, result.gate, result.causes)
        terminal.show_diagnosis(screen, result)
        screen.line((wording.provenance(result), "dim"))
        for role, run in (*(("baseline", run) for run in result.gate.baselines), ("head", result.gate.head)):
            digest = f", sha256 {run.sha256[:12]}" if run.sha256 else ""
            screen.line((f"{role}: {run.source} ({run.rows} rows{digest})", "dim"))
        screen.line()
    for number, (branch, step) in enumerate(_branches(trace.root, "", ""), 1):
        if worth_showing(step):  # Hidden steps are counted too, so that --step N can open them.
            label = f"{step.kind} {step.name}" if step.kind in NAMED_KINDS else step.name
            room = max(20, screen.width - len(branch) - len(label) - 16)
            details = (clip(step.error or summary(step), room), "red" if step.error else "")
            screen.line((f"{number:>3} {branch}", "dim"), (label, "bold"), (f" {step.seconds:.2f} s  ", "dim"), details)
    screen.line(("Open one in full with --step N.", "dim"))


def show_step(screen: Screen, trace: Trace, number: int) -> None:
    step = find_step(trace, number)
    screen.line((f"{step.kind} {step.name}", "bold"), f"  {step.seconds:.2f} s")
    for name, value in step.attributes.items():
        screen.line((f"{name}: ", "dim"), str(value))
    if step.error:
        screen.line((step.error, "red"))
    for title, text in sections(step):
        screen.line()
        screen.line((title, "bold"))
        screen.line(text, indent=2)


def find_step(trace: Trace, number: int) -> Step:
    in_order = list(trace.root.walk())
    if not 1 <= number <= len(in_order):
        raise SettingsError(f"This trace has steps 1 to {len(in_order)}.")
    return in_order[number - 1]


def _branches(step: Step, branch: str, indent: str) -> Iterator[tuple[str, Step]]:
    """Each step, after the lines of the tree that lead to it."""
    yield branch, step
    for child in step.steps:
        last = child is step.steps[-1]
        yield from _branches(child, indent + ("└ " if last else "├ "), indent + ("  " if last else "│ "))
