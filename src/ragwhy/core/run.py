"""A run: what a pipeline did with each question of a golden set."""

import re
from collections.abc import Collection, Sequence
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, structs

KEYLESS = "keyless"  # The evaluator of ragwhy's own scores, which are saved but recomputed for each comparison.
ANSWERED_BY = "answered by"  # The key in a run's `evaluators` that lists the models that really judged.
HUGE = 1e100  # A number this large counts as infinite, since the statistics would overflow.
MODEL_COLUMNS = ("model", "model_name")  # The columns in which a file may name the model that answered.
UUID = re.compile(r"[\da-f]{8}(?:-?[\da-f]{4}){3}-?[\da-f]{12}(?:#.*)?", re.IGNORECASE)

Number = Annotated[float, Meta(gt=-HUGE, lt=HUGE)]


CallKind = Literal["chat", "embedding", "rerank"]


class Call(Struct, omit_defaults=True):
    """One request of the app to a model, and its reply."""

    kind: CallKind
    model: str = ""  # The model that the request named.
    replied_model: str = ""  # The model that the reply named.
    parameters: dict[str, Any] = {}  # Such as the temperature, the token limit and the tools.
    instructions: str = ""
    prompt: str = ""  # The other messages, each as "role: text"; or the text to embed; or what is to be ranked.
    reply: str = ""  # Such as the answer, or the rewritten query.
    tool_calls: list[str] = []  # Each is a name, a space, and the arguments in JSON.
    finish: str = ""  # In OpenAI's words where it has one: "stop", "length" or "tool_calls".
    input_tokens: int | None = None
    output_tokens: int | None = None
    error: str | None = None


def finish_reason(name: str) -> str:
    """A provider's reason for ending a reply, in OpenAI's words."""
    stops, tools, limits = ("end_turn", "stop_sequence"), ("tool_use", "tool_call"), ("max_tokens", "max_output_tokens")
    name = name.lower()
    return "stop" if name in stops else "tool_calls" if name in tools else "length" if name in limits else name


class Spending(Struct):
    """What a command asked of the app's models. Embeddings are counted by the text."""

    paid_calls: int = 0
    replayed_calls: int = 0
    paid_texts: int = 0  # Embedding requests are counted by their texts, and not as calls.
    replayed_texts: int = 0
    cost: float | None = None  # US dollars, where every model's price is known.


class Row(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """One question and its outcome. None means not recorded; an empty answer or list is a recorded result."""

    question: str
    id: str | None = None
    answer: str | None = None
    contexts: list[str] | None = None  # The retrieved passages, best first.
    context_ids: list[str] | None = None  # These may repeat, if they name documents and not chunks.
    reference: str | None = None
    relevant_ids: dict[str, Number] | None = None  # Each id's grade, above zero. Empty if nothing is relevant.
    relevant_passages: list[str] | None = None
    answerable: bool | None = None
    tags: list[str] = []
    error: str | None = None
    abstained: bool | None = None
    latency: Number | None = None  # Seconds.
    scores: dict[str, Number | None] = {}  # Scores from another tool, with None where it gave none.
    reasons: dict[str, str] = {}  # That tool's explanation of each score.
    other_references: list[str] = []  # Alternatives, each as right as `reference`.
    inputs: dict[str, Any] = {}  # What the pipeline gets besides the question, such as a tenant or a `history`.
    tokens: Annotated[int, Meta(ge=0)] | None = None  # Input and output tokens, over all calls to a model.
    cost: Number | None = None  # US dollars.
    calls: list[Call] = []  # The calls to models, in order, from the recorder or from spans.
    extras: dict[str, Any] = {}  # The values of the columns that no field took. They are not saved.
    # The passages' UUIDs, kept aside if `context_ids` holds their source names instead. They are not saved.
    random_ids: list[str] | None = None


def labelled_ids(rows: Sequence[Row]) -> set[str]:
    return {name for row in rows for name in row.relevant_ids or ()}


def retrieved_ids(rows: Sequence[Row]) -> set[str]:
    return {name for row in rows for name in row.context_ids or ()}


def are_uuids(names: Collection[str]) -> bool:
    return bool(names) and all(map(UUID.fullmatch, names))


def with_labelled_ids(rows: list[Row], baseline: Sequence[Row] = ()) -> list[Row]:
    """The rows with their passages' UUIDs as ids, if their labels, or else the baseline's, name passages that way."""
    uuids = {name for row in rows if row.random_ids for name in {*row.random_ids} - {*(row.context_ids or ())}}
    if not uuids:
        return rows
    labels = labelled_ids(rows) or labelled_ids(baseline)
    # After a re-index the labels name other UUIDs, and each passage needs its own id to be matched by its text.
    if uuids.isdisjoint(labels) and (not are_uuids(labels) or are_uuids(retrieved_ids(rows))):
        return rows
    return [structs.replace(row, context_ids=row.random_ids or row.context_ids, random_ids=None) for row in rows]


class Surroundings(Struct, omit_defaults=True):
    """What a run depended on besides the files in git."""

    variables: dict[str, str] = {}  # The variables of the dotenv files, apart from secrets.
    packages: dict[str, str] = {}  # Each installed package's version.
    models: list[str] = []  # The models that the replies named.

    def differences(self, later: "Surroundings") -> dict[str, str]:
        """Each name that differs, with its two values. What only one of the runs recorded is not compared."""
        models = ({"the model that replied": ", ".join(run.models)} if run.models else {} for run in (self, later))
        return {
            name: f"{name} {old.get(name, 'absent')} → {new.get(name, 'absent')}"
            for old, new in (tuple(models), (self.variables, later.variables), (self.packages, later.packages))
            for name in sorted(old | new, key=lambda name: (name not in old or name not in new, name))
            if old and new and old.get(name) != new.get(name)
        }


class Run(Struct, omit_defaults=True):
    rows: list[Row]
    source: str = ""  # The path that it was read from.
    sha256: str = ""
    label: str | None = None
    commit: str | None = None
    settings: dict[str, Any] = {}
    evaluators: dict[str, str] = {}  # The evaluator of each score, where the file names it.
    surroundings: Surroundings | None = None
    means: dict[str, float] = {}  # The gate uses these only if the run has no rows.
    sampled_from: int = 0  # The number of questions before `--sample` chose these.
    # How the file was read. None of this is saved.
    columns: dict[str, str] = {}  # Each field's column or path in the file.
    columns_guessed: bool = False  # Some column was read under a name that is not the usual one.
    unread: list[str] = []  # The columns that no field or score took.
