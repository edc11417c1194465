"""What is reported beside the causes: harmless changes, settings that differ, and fields that would tell more."""

from collections.abc import Iterator
from statistics import median

from ragwhy.core.secrets import public
from ragwhy.evidence.case import EXAMINED, Case
from ragwhy.evidence.finding import excerpts
from ragwhy.evidence.passages.versions import sort_versions
from ragwhy.evidence.results import Change
from ragwhy.metrics.citations import strip_citations


def harmless_changes(case: Case) -> Iterator[Change]:
    longer = [pair for pair in case.where(case.list_changed) if len(pair.new) > len(pair.old)]
    if 2 * len(longer) > len(case.working):
        was, now = median(len(pair.old) for pair in longer), median(len(pair.new) for pair in longer)
        yield Change("retrieval", "other", f"{was:g} passages became {now:g}")
    versions = case.once(sort_versions)
    if 2 * len(versions.same) > versions.passages:
        yield Change("retrieval", "other", f"the passages differ in {next(iter(versions.same.values())).edit.how}")
    answers = [(pair.old_answer, pair.new_answer) for pair in case.where(case.answered)[:EXAMINED]]
    cited = sum((strip_citations(new) != new) - (strip_citations(old) != old) for old, new in answers)
    before, after = case.both(lambda run: run.answers.signed_off & ~run.silent)
    if 2 * cited > len(answers):
        yield Change("generation", "other", "answers now carry citations or formatting")
    elif 2 * (after.sum() - before.sum()) > case.answered.sum():
        yield Change("generation", "other", "answers now end with a stock phrase")


def changed_settings(case: Case) -> list[str]:
    before, after = (public(side.run.settings) for side in (case.comparison.baselines[0], case.comparison.head))
    changes = [
        f"{key} ({' → '.join(excerpts(str(before.get(key, 'unset')), str(after.get(key, 'unset')), 60))})"
        for key in before | after
        if before.get(key) != after.get(key)
    ]
    return [f"Settings that differ, as a lead: {', '.join(changes)}."] if before and after and changes else []


def missing_fields(case: Case, stages: set[str]) -> Iterator[str]:
    has_ids = bool(case.documents)
    if not case.has_text:
        what = "chunking, damaged text and changed facts" if has_ids else "any fault of retrieval"
        yield f"With `contexts` (the passages' text) in both runs, {what} could be seen too."
    elif not has_ids and "retrieval" in stages:
        yield "With `context_ids` in both runs, the documents could be named."
    if not case.answered.any() and stages != {"retrieval"}:
        yield "With `answer` in both runs, faults of generation could be seen too."
    if not any(row.reference or row.relevant_ids or row.relevant_passages for row in case.comparison.questions):
        yield "With a `reference` or `relevant_ids`, lost evidence and wrong answers could be measured."
