"""Ranking metrics, as trec_eval defines them, from ids or from labelled passages."""

from collections.abc import Sequence

import numpy as np

from ragwhy.core.overlap import Array, firsts, largest, ratio
from ragwhy.metrics.analysis import Analysis
from ragwhy.metrics.document_ids import document_names
from ragwhy.metrics.metric import Metric

DEFAULT = ("hit@1", "hit@5", "mrr", "recall@5", "precision@5", "ndcg@10")
MRR_CUTOFF = 10
_NEEDS = "context_ids with relevant_ids, or contexts with relevant_passages"


def metrics(cutoffs: Sequence[int] = ()) -> list[Metric]:
    extra = [f"{family}@{k}" for k in cutoffs for family in ("hit", "recall", "precision", "ndcg")]
    return [
        # Precision is not gated, since it falls when a system returns the same relevant documents among more results.
        Metric(name, "retrieval", _NEEDS, gated=not name.startswith("precision"), sampled=False, step=1e-9)
        for name in dict.fromkeys([*DEFAULT, *extra])
    ]


class Judgements:
    """Every label of a run: its row, its grade, and the rank at which it was retrieved, or 0."""

    def __init__(self, run: Analysis) -> None:
        names, ranked, by_id = document_names(run.rows), [], np.zeros(len(run.rows), bool)
        for i, row in enumerate(run.rows):
            if row.relevant_ids and row.context_ids is not None:
                grades, ids, by_id[i] = row.relevant_ids, row.context_ids, True
                if names:
                    grades = {names.get(n, n): grade for n, grade in grades.items()}
                    # One question may want a whole document where another wants one of its pages.
                    ids = [
                        w if n not in grades and (w := n.partition("#")[0]) in grades else names.get(n, n) for n in ids
                    ]
                ranks = {name: rank for rank, name in enumerate(dict.fromkeys(ids), 1)}
                ranked += [(i, ranks.get(name, 0), grade) for name, grade in grades.items()]
        if not any(rank for _, rank, _ in ranked):  # The app's ids never match, so labelled passages are used.
            by_id &= np.array([not (row.relevant_passages and row.contexts) for row in run.rows], bool)
            ranked = [label for label in ranked if by_id[label[0]]]
        rows = run.fields.labelled.rows
        by_text = np.column_stack([rows, run.overlaps.label_ranks, np.ones(len(rows))])
        labels = np.vstack([np.reshape(ranked, (-1, 3)), by_text[(run.fields.has_passages & ~by_id)[rows]]])
        row, self.rank, self.grade = labels[np.lexsort((labels[:, 1], labels[:, 0]))].T
        self.row, self.run = row.astype(np.intp), run

    def values(self, name: str) -> Array:
        family, _, cutoff = name.partition("@")
        k, size = int(cutoff or MRR_CUTOFF), len(self.run.rows)
        top, labels = (self.rank > 0) & (self.rank <= k), np.bincount(self.row, minlength=size)
        row, rank = self.row[top], self.rank[top]
        match family:
            case "hit":
                scores = largest(row, np.ones(len(row)), size)
            case "mrr":
                scores = largest(row, 1 / rank, size)
            case "recall":
                scores = np.bincount(row, minlength=size) / labels.clip(1)
            case "precision":  # one passage can hold several labelled ones
                scores = np.bincount(row[firsts(row << 32 | rank.astype(np.intp))], minlength=size) / k
            case _:
                gain = np.bincount(row, self.grade[top] / np.log2(rank + 1), size)
                best = self.grade[np.lexsort((-self.grade, self.row))]
                ideal = np.arange(len(best)) - (np.cumsum(labels) - labels)[self.row] + 1
                scores = np.minimum(
                    1, ratio(gain, np.bincount(self.row, best * (ideal <= k) / np.log2(ideal + 1), size))
                )
        return self.run.where(labels > 0, scores)
