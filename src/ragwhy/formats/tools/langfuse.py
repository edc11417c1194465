"""The item results of Langfuse's `run_experiment`, saved with `json.dump(result.item_results, file, default=vars)`."""

from ragwhy.formats.source import Document, Record, Source
from ragwhy.formats.tools.cells import Cells, each, items, members, renamed, text
from ragwhy.formats.tools.scores import plain_name


def translate(source: Source, records: list[Record]) -> Document:
    return Document(each(source.path, records, _row))


def _row(record: Cells) -> Cells:
    item = renamed(members(record.get("item")), {"id": "id", "input": "input", "expected_output": "expected_output"})
    scores = {plain_name(found.get("name", "score")): found for found in map(members, items(record.get("evaluations")))}
    reasons = {name: text(score.get("comment")) for name, score in scores.items()}
    # As columns, since a categorical value may be a verdict or any other text.
    values = {name: score.get("value") for name, score in scores.items()}
    return values | item | renamed(record, {"output": "output"}) | {"reasons": reasons}
