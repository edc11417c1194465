"""The gate, the diff and the diagnosis, as terminal text."""

from collections import defaultdict
from collections.abc import Sequence

from ragwhy.core.text import clip
from ragwhy.evidence import Cause
from ragwhy.evidence.results import Opinion
from ragwhy.gate import Diff, Gate, MetricChange, QuestionChange
from ragwhy.investigator import Investigation
from ragwhy.reports import pointers, wording
from ragwhy.reports.screen import Screen

_STYLES = {"fail": "red", "inconclusive": "yellow", "improved": "green", "ok": ""}
_DIFF_STYLES = {"-": "red", "+": "green"}
_BRIEF, _VERBOSE = 3, 30  # How many items a list shows, without and with --verbose.
_EXAMPLES_PER_CAUSE, _FAILURES_PER_STAGE = 2, 2  # These limits apply without --verbose.


def show_verdict(screen: Screen, gate: Gate, causes: Sequence[Cause] = ()) -> None:
    colour = "red" if not gate.passed else "yellow" if gate.inconclusive else "green"
    screen.line((wording.verdict(gate), f"bold {colour}"), "  ", (wording.headline(gate, causes), "bold"))


def show_gate(screen: Screen, gate: Gate, verbose: bool = False) -> None:
    show_verdict(screen, gate)
    _summary(screen, gate)
    _measurements(screen, gate, verbose)
    if verbose or not gate.passed:
        _questions(screen, "Got worse", gate.hurt, len(gate.hurt), _VERBOSE if verbose else _BRIEF)


def show_investigation(screen: Screen, result: Investigation, verbose: bool = False) -> None:
    """All that follows the verdict's line: the causes first, then the measurements."""
    if not result.causes:
        _summary(screen, result.gate)
    show_diagnosis(screen, result, verbose)
    _measurements(screen, result.gate, verbose)
    if result.causes or result.leads or result.usage:
        screen.line((wording.provenance(result), "dim"))


def _summary(screen: Screen, gate: Gate) -> None:
    for line in filter(None, [*gate.reasons[:1], wording.tally(gate)]):
        screen.line(line, indent=6)


def _measurements(screen: Screen, gate: Gate, verbose: bool) -> None:
    limit = _VERBOSE if verbose else _BRIEF
    moved = [metric for metric in gate.metrics if metric.status != "ok"]
    if shown := gate.metrics if verbose else _most_important(moved):
        screen.line()
        screen.table([wording.coverage(gate), *wording.COLUMNS], map(_row, shown))
        if len(moved) > len(shown):
            screen.line((f"and {len(moved) - len(shown)} more that moved (--verbose)", "dim"), indent=2)
    else:
        covered = filter(None, [wording.coverage(gate), "no gated metric moved much (--verbose lists them)"])
        screen.line(("; ".join(covered), "dim"), indent=6)
    if slices := [change for change in wording.worst_slices(gate) if verbose or change.status != "ok"]:
        screen.table(wording.SLICE_COLUMNS, ((wording.slice_cells(s), _STYLES[s.status]) for s in slices[:limit]))
        _more(screen, len(slices) - limit)
    for line in wording.rules(gate, [*shown, *slices[:limit]]):
        screen.line(line)
    if verbose:  # Otherwise the headline is enough, since it names any stage that was not measured.
        for line in wording.unmeasured(gate):
            screen.line((line, "dim"))
    if verbose or gate.passed:  # Beside a failure, the status in the table is enough.
        for line in wording.inconclusive(gate):
            screen.line((line, "yellow"))
    for notice in (*gate.notices, *wording.spending(gate)):
        screen.line(notice)


def _most_important(moved: Sequence[MetricChange]) -> list[MetricChange]:
    """Each stage's worst failures, all inconclusive metrics, and improved ones if there is room."""
    stages = defaultdict(list)
    for metric in sorted(moved, key=lambda metric: -metric.share):
        if metric.status == "fail":
            stages[metric.stage].append(metric)
    shown = [metric for failed in stages.values() for metric in failed[:_FAILURES_PER_STAGE]]
    shown += [metric for metric in moved if metric.status == "inconclusive"]
    return shown + [metric for metric in moved if metric.status == "improved"][: max(0, _BRIEF - len(shown))]


def show_diff(screen: Screen, diff: Diff) -> None:
    counts = f"{diff.regressed} regressed, {diff.improved} improved, {diff.unchanged} unchanged"
    screen.line((counts, "bold"), f" on {diff.metrics[0] if len(diff.metrics) == 1 else 'the gated metrics'}")
    for notice in diff.notices:
        screen.line(notice)
    _questions(screen, "Got worse", diff.hurt, diff.regressed, len(diff.hurt))
    _questions(screen, "Got better", diff.helped, diff.improved, len(diff.helped))


def show_diagnosis(screen: Screen, result: Investigation, verbose: bool = True) -> None:
    for number, (title, cause) in enumerate(wording.titled_causes(result)):
        if number:
            screen.line()
        _cause(screen, title, cause, result, verbose)
    if result.answer:
        screen.line(("You asked: ", "bold"), result.question or "")
        _opinion(screen, "In the model's words", result.answer)
    if result.summary:
        screen.line(("In the model's words: ", "bold"), result.summary)
    if result.replay and result.replay.findings:
        screen.line(("Replay: ", "bold"), wording.replay_text(result.replay))
    for line in (*wording.other_changes(result), *result.notices):
        screen.line(line)


def _cause(screen: Screen, title: str, cause: Cause, result: Investigation, verbose: bool) -> None:
    screen.line((f"{title} ({wording.cause_label(cause)}): ", "bold"), cause.summary)
    for pointer in pointers.for_cause(cause, result):
        screen.line((f"{pointer.label}: ", "bold"), (pointer.code, "cyan"), pointer.text, indent=2)
        if pointer.note:
            screen.line(pointer.note, indent=4)
        for line in pointer.diff:
            screen.line((line, _DIFF_STYLES.get(line[0], "dim")), indent=4)
    for tip in wording.advice(cause, result):
        screen.line(("Try: ", "bold"), tip, indent=2)
    for line in cause.evidence:
        screen.line(line, indent=2)
    if cause.examples:
        screen.line(f"{wording.accounts_for(cause, result.gate)}, such as:", indent=2)
    for example in cause.examples[: None if verbose else _EXAMPLES_PER_CAUSE]:
        screen.line(f'"{clip(example.question, 100)}"  ', (example.note, "cyan"), indent=4)
        if example.before or example.after:
            screen.line(("before: ", "dim"), example.before, indent=6)
            screen.line(("after:  ", "dim"), example.after, indent=6)
    if tested := wording.experiment(cause):
        screen.line((f"{tested.status.capitalize()}: ", "bold"), tested.result, indent=2)
    if cause.runner_up:
        screen.line((f"Or {cause.runner_up.kind}: ", "bold"), f"to tell, {cause.runner_up.test}.", indent=2)
    if cause.opinion:
        _opinion(screen, wording.opinion_title(cause), cause.opinion, cause.fix)


def _opinion(screen: Screen, title: str, opinion: Opinion, known_fix: str = "") -> None:
    screen.line((f"{title}: ", "bold"), opinion.explanation or "(nothing that could be verified)", indent=2)
    for quote in opinion.quotes:
        where = () if quote.note.strip('"') in quote.question else (f'"{clip(quote.question, 70)}": ',)
        screen.line(*where, (f'"{clip(quote.note, 200)}"', "cyan"), indent=4)
    if opinion.fix and opinion.fix != known_fix:
        screen.line(("It suggests: ", "dim"), opinion.fix, indent=4)


def _row(metric: MetricChange) -> tuple[list[str], str]:
    return wording.metric_cells(metric), _STYLES[metric.status] if metric.gated else "dim"


def _questions(screen: Screen, title: str, questions: Sequence[QuestionChange], total: int, limit: int) -> None:
    if not total:
        return
    screen.line()
    screen.line((f"{title} ({total})", "bold"))
    for change in questions[:limit]:
        screen.line(wording.question_text(change, 100), indent=2)
        screen.line(
            (f"{change.stage}: " if change.stage else "", "cyan"), (wording.score_changes(change), "dim"), indent=4
        )
    _more(screen, total - limit)


def _more(screen: Screen, count: int) -> None:
    if count > 0:
        screen.line((f"and {count} more", "dim"), indent=2)
