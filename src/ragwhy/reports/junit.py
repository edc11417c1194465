"""The result as JUnit XML: one test for the verdict, and one for each gated metric."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ragwhy.investigator import Investigation
from ragwhy.reports import wording
from ragwhy.reports.screen import escape_ci_commands, printable


def render(result: Investigation) -> str:
    gate = result.gate
    suite = Element("testsuite", name="ragwhy")
    message = result.causes[0].summary if result.causes else wording.headline(gate)
    _case(suite, "ragwhy", "gate", None if gate.passed else message, wording.plain_text(result))
    for change in (*gate.metrics, *(change for change in gate.slices if change.status == "fail")):
        if change.gated or change.status == "fail":
            name = change.name if change.tag is None else f"{change.name} [{change.tag}]"
            figures = " to ".join(wording.metric_cells(change)[1:3]) + f": {change.status}"
            _case(suite, f"ragwhy.{change.stage}", name, change.reason if change.status == "fail" else None, figures)
    suite.attrib |= {"tests": str(len(suite)), "failures": str(len(suite.findall("*/failure"))), "errors": "0"}
    root = Element("testsuites")
    root.append(suite)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _case(suite: Element, group: str, name: str, failure: str | None, detail: str) -> None:
    case = SubElement(suite, "testcase", classname=group, name=printable(name))
    note = (
        SubElement(case, "system-out") if failure is None else SubElement(case, "failure", message=printable(failure))
    )
    note.text = escape_ci_commands(printable(detail))
