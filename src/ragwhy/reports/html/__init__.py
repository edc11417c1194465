"""The whole investigation as one page that works offline."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from ragwhy.core.files import to_json
from ragwhy.reports import pointers, steps, wording
from ragwhy.reports.html import layout
from ragwhy.reports.screen import printable
from ragwhy.reports.trace import Trace

_SCRIPTS = ("diff.js", "question.js", "calls.js", "table.js")


@cache
def environment() -> Environment:
    """Templates that extend base.html share the report's styles and its escaping."""
    templates = Environment(
        loader=PackageLoader(__name__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(
        wording=wording, pointers=pointers, steps=steps, layout=layout, styles=Markup(_asset("style.css"))
    )
    templates.filters["prose"] = _prose
    return templates


def render(trace: Trace, nav: Sequence[tuple[str, str]] = ()) -> str:
    """The page, with `nav` as (text, href) links above it."""
    script = "\n".join(map(_asset, _SCRIPTS))
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    # Escaping "<" keeps users' text from closing the script element that holds the data.
    data = printable(to_json(layout.table_data(trace)).decode()).replace("<", "\\u003c")
    template = environment().get_template("report.html")
    return template.render(trace=trace, links=nav, data=Markup(data), script=Markup(script), script_hash=script_hash)


def _prose(sentence: str) -> Markup:
    """The sentence as HTML, with the parts between backticks set as code."""
    return Markup(wording.CODE_SPAN.sub(r"<code>\1</code>", str(escape(printable(sentence)))))


def _asset(name: str) -> str:
    return (files(__name__) / "assets" / name).read_text(encoding="utf-8")
