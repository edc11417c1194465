"""AutoRAG's qa.parquet, and a node's best_N.parquet, which adds the results to it."""

from ragwhy.formats.source import Document, Record, Source
from ragwhy.formats.tools.cells import Cells, each, items, renamed

# A later name replaces an earlier one: the plain names hold what the last retrieval node passed on.
_NAMES = {
    "qid": "id",
    "query": "question",
    "generated_texts": "answer",
    **{f"retrieved_contents{kind}": "contexts" for kind in ("_lexical", "_semantic", "")},
    **{f"retrieved_ids{kind}": "context_ids" for kind in ("_lexical", "_semantic", "")},
    "sem_score": "semantic_similarity",
}
_NOT_SCORES = ("retrieval_gt", "generation_gt", "retrieve_scores", "generated_", "prompts", "queries")


def translate(source: Source, records: list[Record]) -> Document:
    return Document(each(source.path, records, _row))


def _row(record: Cells) -> Cells:
    rest = {name: cell for name, cell in record.items() if name not in _NAMES and not name.startswith(_NOT_SCORES)}
    relevant = [id for group in items(record.get("retrieval_gt")) for id in items(group)]
    labels = {"relevant_ids": relevant or None, "reference": items(record.get("generation_gt"))}
    return rest | renamed(record, _NAMES) | labels
