"""The table of TruLens's `get_records_and_feedback`."""

from ragwhy.formats.mapping import search
from ragwhy.formats.scalars import optional_text
from ragwhy.formats.source import Cells, Document, Record, Source, grouped
from ragwhy.formats.tools.scores import Better, plain_name, score
from ragwhy.formats.tools.tool import At, Tool, items

_UNPARSABLE = -1  # TruLens gives this score where the judge's reply could not be read.
_DIRECTIONS = {"true": Better.HIGHER, "false": Better.LOWER}
# Metrics get the passages in these arguments. Groundedness's `source` comes last, since it may hold them joined.
_PASSAGE_ARGUMENTS = ("context", "contexts", "context_chunks", "retrieved_context_chunks", "source")


def _one_version(source: Source, records: list[Record]) -> Document:
    has_several_apps = len({optional_text(record.get("app_name")) for _, record in records}) > 1

    def label(record: Cells) -> str:
        version = optional_text(record.get("app_version")) or str(record.get("app_id"))
        return f"{record.get('app_name')}/{version}" if has_several_apps else version

    return Document(source.pick(grouped(records, label)))


def _judged(record: Cells) -> Cells:
    """The scores, and the passages, which the table holds only as the arguments of the metrics' calls."""
    metrics = [column.removesuffix("_calls") for column in record if column.endswith("_calls")]
    scores = []
    for name in metrics:
        better = _DIRECTIONS.get(str(record.get(f"{name} direction")).lower(), Better.AS_NAMED)
        graded = score(plain_name(name), record.get(name), better=better)
        scores.append(graded._replace(value=None) if graded.value == _UNPARSABLE else graded)
    row: Cells = {"scores": At(", ".join(metrics), scores)}
    for argument in _PASSAGE_ARGUMENTS:
        for name in (name for name in metrics if argument in str(record[f"{name}_calls"])):
            if arguments := search(path := f"{name}_calls[].args.{argument}", record):
                # A metric that is run again repeats its calls.
                passages = {str(passage): passage for cell in arguments for passage in items(cell)}
                return row | {"contexts": At(path, list(passages.values()))}
    return row


TOOL = Tool(
    {"question": "input", "answer": "output", "latency": "latency"},
    _judged,
    arrange=_one_version,
    ignored="app_.+|.+_(id|json|calls)|.+ direction|type|ts|cost_currency|is_match|sampled|eval_decision_reason",
)
