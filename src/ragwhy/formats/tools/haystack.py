"""Haystack's aggregated report as JSON. Its other reports are ordinary tables."""

from ragwhy.formats.columns import score_name
from ragwhy.formats.registry import tool
from ragwhy.formats.source import Document, Source, located
from ragwhy.formats.tools.cells import number


@tool
def convert(value: object, source: Source) -> Document | None:
    match value:
        case {"metrics": list(names), "score": list(scores), **rest} if not rest and len(names) == len(scores):
            with located(source.path, "key 'score'"):
                means = {score_name(str(name)): number(score) for name, score in zip(names, scores, strict=True)}
            return Document([], {"means": means}) if means and None not in means.values() else None
    return None
