"""Results written by `promptfoo eval --output`, as JSON, JSONL or CSV."""

import re
from itertools import takewhile

from ragwhy.core.secrets import is_secret
from ragwhy.formats import scalars
from ragwhy.formats.mapping import Cells
from ragwhy.formats.source import Document, Record, Source, located
from ragwhy.formats.tools.cells import LABELS, RETRIEVED, At, by_usual_names, members, text
from ragwhy.formats.tools.promptfoo_grading import checks_of, grade, provider_name
from ragwhy.formats.tools.scores import score
from ragwhy.formats.tools.tool import Tool, table

_CALL_FAILED = 2  # a failureReason; 1 is a failed assertion
_FIELDS = ("question", "id", *RETRIEVED, *LABELS)
_OUTPUT = re.compile(r"\[.+\].*", re.DOTALL)  # in a CSV, "[provider] prompt"


def _results(source: Source, value: Cells) -> Document | None:
    match value:
        case {"results": {"results": rows, "stats": _}} | {"results": rows, "stats": _, "timestamp": _}:
            return table(source, rows)
    return None


def _one_pipeline(source: Source, records: list[Record]) -> Document:
    """The results of one provider with one prompt, picked by a label that says only what tells them apart."""
    groups: dict[tuple[float, str, str], list[Record]] = {}
    for where, result in records:
        with located(source.path, where):
            label = result["provider"].get("label") if isinstance(result.get("provider"), dict) else None
            provider = provider_name(label or result.get("provider")) or "provider"
            prompt = text(members(result.get("prompt")).get("label")) or ""
            groups.setdefault((scalars.number(result.get("promptIdx")) or 0, provider, prompt), []).append(
                (where, result)
            )
    labelled, order = {}, sorted(groups)  # results come in the order that they finished
    for group in order:
        _, provider, prompt = group
        siblings = [other for other in order if other[1] == provider]
        # A prompt with no label of its own is labelled with its text.
        named = re.fullmatch(r"[\w .-]{1,40}", prompt) and [other[2] for other in siblings].count(prompt) == 1
        suffix = "" if len(siblings) == 1 else f"/{prompt if named else siblings.index(group) + 1}"
        labelled[provider + suffix] = groups[group]
    records = source.pick(labelled)
    name = provider_name(records[0][1].get("provider"))
    return Document(records, {"settings": {"provider": name} if name else {}})


def _result(result: Cells) -> Cells:
    response, grading, test = (members(result.get(name)) for name in ("response", "gradingResult", "testCase"))
    checks = list(checks_of(grading))
    row = _inputs(
        "vars", members(result.get("vars")), by_usual_names("testCase.metadata", test.get("metadata"), *_FIELDS)
    )
    # The rendered prompt comes last, since questions must still pair after its template is edited.
    row.setdefault("question", At("prompt.raw", members(result.get("prompt")).get("raw")))
    row |= by_usual_names("response.metadata", response.get("metadata"), *RETRIEVED)
    # The context assertions record what they read, which `contextTransform` may have taken from the response.
    if context := next(filter(None, (members(check.get("metadata")).get("context") for check in checks)), None):
        row["contexts"] = At("gradingResult.componentResults[].metadata.context", context)
    # `error` also holds the reason of a failed assertion.
    failed = result.get("failureReason") == _CALL_FAILED or not grading
    return row | {
        "answer": At("response.output", response.get("output")),
        "error": response.get("error") or (result.get("error") if failed else None),
        "latency_ms": At("latencyMs", None if response.get("cached") else result.get("latencyMs")),
        "scores": At("gradingResult", grade(checks, test, members(result.get("namedScores")))),
    }


def _csv_line(line: Cells) -> Cells:
    """The variables stand before the output, and its verdict after it."""
    variables = {name: line[name] for name in takewhile(lambda name: not _OUTPUT.fullmatch(name), line)}
    variables.pop("Description", None)
    row = _inputs("", variables, {})
    output = next((At(name, cell) for name, cell in line.items() if _OUTPUT.fullmatch(name)), At("", None))
    if line.get("Status") == "ERROR":
        return row | {"error": At("Status", text(output.value) or text(line.get("Grader Reason")) or "ERROR")}
    verdict = score("test_passed", line.get("Status"), line.get("Grader Reason"))
    named = grade([], {}, {"score": line.get("Score")} | members(line.get("Named Scores")))
    return row | {"answer": output, "scores": At("Status, Score and Named Scores", [verdict, *named])}


def _inputs(path: str, variables: Cells, row: Cells) -> Cells:
    """Adds the variables that have a field's usual name, and under `test` all those that identify the test."""
    named = by_usual_names(path, variables, *_FIELDS)
    names = {field: at.path.removeprefix(f"{path}.") for field, at in named.items()}
    # The file shows only the name of a script or a file that promptfoo loaded a variable from.
    loaded = {
        field for field in names.keys() - {"question"} if str(named[field].value).startswith(("file://", "package:"))
    }
    row = row | {field: at for field, at in named.items() if field not in loaded}
    others = {name: value for name, value in variables.items() if name not in names.values()}
    if "question" not in row and others:
        (name, value), *more = others.items()
        row["question"] = At(path, _spelled(others)) if more else At(f"{path}.{name}".lstrip("."), value)
    # What was retrieved, and the labels, may change from run to run while the test stays the same.
    return row | {
        "test": _spelled(others | {names[field]: named[field].value for field in names.keys() & {"question", "id"}})
    }


def _spelled(variables: Cells) -> str:
    shown = sorted(name for name, value in variables.items() if not is_secret(name, value))
    return "; ".join(f"{name}: {scalars.output(variables[name])}" for name in shown)


def _tell_apart(rows: list[Cells]) -> None:
    """Where one question is asked with different variables, all of them together are the test's id."""
    tests = [(str(row.get("question")), row.pop("test")) for row in rows]
    if len(set(tests)) > len({question for question, _ in tests}):
        for row, (_, test) in zip(rows, tests, strict=True):
            row.setdefault("id", test)


RESULTS = Tool(
    own=_result,
    rows="@",
    unwrap=_results,
    arrange=_one_pipeline,
    finish=_tell_apart,
    ignored="id|.+Id|vars|prompt|response|provider|testCase|gradingResult|error|metadata",
    evaluator="promptfoo",
)
CSV = Tool(
    own=_csv_line, finish=_tell_apart, ignored="Status|Named Scores|Grader Reason|Metric: .+", evaluator="promptfoo"
)
