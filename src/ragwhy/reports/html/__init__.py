"""The whole investigation as one page that works offline."""

import base64
import hashlib
import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from ragwhy.core.files import to_json
from ragwhy.reports import steps, wording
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
    templates.globals.update(wording=wording, steps=steps, layout=layout, styles=Markup(_asset("style.css")))
    templates.filters["prose"] = _prose
    return templates


def render(trace: Trace, nav: Sequence[tuple[str, str]] = ()) -> str:
    """The page, with `nav` as (text, href) links above it."""
    script = "\n".join(map(_asset, _SCRIPTS))
    return (
        environment()
        .get_template("report.html")
        .render(
            trace=trace,
            links=nav,
            data=_embedded(layout.table_data(trace)),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )


def _prose(sentence: str) -> Markup:
    """A sentence of ours or a model's, with what it puts between backticks set as code."""
    return Markup(re.sub(r"(?<!`)`([^`\n]+)`(?!`)", r"<code>\1</code>", str(escape(printable(sentence)))))


def _asset(name: str) -> str:
    return (files(__name__) / "assets" / name).read_text(encoding="utf-8")


def _embedded(value: object) -> Markup:
    """JSON without a "<", which is the only way out of a script element."""
    return Markup(printable(to_json(value).decode()).replace("<", "\\u003c"))
