"""One probe for each kind of cause: a function, named after its kind, from the paired runs to findings."""

from ragwhy.evidence.finding import REGISTERED
from ragwhy.evidence.probes import answer_content, answer_form, documents, lists, operation, passage_text  # noqa: F401

__all__ = ["PROBES"]

# The order settles ties between findings, so it must not depend on the order of imports.
PROBES = dict(sorted(REGISTERED.items()))
