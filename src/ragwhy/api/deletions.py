"""Names the deleted documents on which golden questions depend. They are often too few to fail the gate."""

from typing import TYPE_CHECKING

from ragwhy.core.run import Row, Run
from ragwhy.core.text import squash
from ragwhy.metrics.document_ids import document_names

if TYPE_CHECKING:
    from ragwhy.change.hunks import GitChange

_MOST_NAMED = 5


def deleted_documents(change: "GitChange", baseline: Run) -> list[str]:
    """A question depends on a file if its labels name it, or if the file contains its best passage."""
    texts = {hunk.file: squash(" ".join(hunk.removed)) for hunk in change.hunks if hunk.action == "deleted"}
    if not texts:
        return []
    labels = [Row("", relevant_ids=row.relevant_ids) for row in baseline.rows]
    names = document_names([*labels, Row("", context_ids=list(texts))])

    def depends(row: Row, file: str) -> bool:
        labelled = {names.get(label, label) for label in row.relevant_ids or ()}
        passages = map(squash, row.relevant_passages or (row.contexts or [])[:1])
        return names.get(file, file) in labelled or any(passage and passage in texts[file] for passage in passages)

    counts = {file: count for file in texts if (count := sum(depends(row, file) for row in baseline.rows))}
    notices = [f"The change deletes {file}, on which {n} of the golden questions depend." for file, n in counts.items()]
    more = len(notices) - _MOST_NAMED
    return notices[:_MOST_NAMED] + [f"It deletes {more} more such files."] * (more > 0)
