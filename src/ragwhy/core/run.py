"""A run: what a pipeline did with each question of a golden set."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, structs

KEYLESS = "keyless"  # the evaluator of ragwhy's own scores, which are saved but recomputed for each comparison
HUGE = 1e100  # a number this large counts as infinite, since the statistics would overflow
MODEL_COLUMNS = ("model", "model_name")  # the headings under which a file names the model that answered

Number = Annotated[float, Meta(gt=-HUGE, lt=HUGE)]


CallKind = Literal["chat", "embedding", "rerank"]


class Call(Struct, omit_defaults=True):
    """One request of the app to a model, and its reply."""

    kind: CallKind
    model: str = ""  # As it was asked for.
    replied_model: str = ""  # As the reply names it.
    parameters: dict[str, Any] = {}  # Such as the temperature, the token limit and the tools.
    instructions: str = ""
    prompt: str = ""  # The other messages, each as "role: text"; or the text to embed; or what is to be ranked.
    reply: str = ""  # Such as the answer, or the rewritten query.
    tool_calls: list[str] = []  # Each is a name, a space, and the arguments in JSON.
    finish: str = ""  # In OpenAI's words where it has one: "stop", "length" or "tool_calls".
    input_tokens: int | None = None
    output_tokens: int | None = None
    error: str | None = None


def finish_reason(given: str) -> str:
    stops, tools, limits = ("end_turn", "stop_sequence"), ("tool_use", "tool_call"), ("max_tokens", "max_output_tokens")
    name = given.lower()
    return "stop" if name in stops else "tool_calls" if name in tools else "length" if name in limits else name


class Spending(Struct):
    """What a command asked of the app's models. Embeddings are counted by the text."""

    paid_calls: int = 0
    replayed_calls: int = 0
    paid_texts: int = 0
    replayed_texts: int = 0
    cost: float | None = None  # US dollars, where every model's price is known.


class Row(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """One question and its outcome. None means not recorded; an empty answer or list is a recorded result."""

    question: str
    id: str | None = None
    answer: str | None = None
    contexts: list[str] | None = None  # best first
    context_ids: list[str] | None = None  # may repeat, when ids name documents and not chunks
    reference: str | None = None
    relevant_ids: dict[str, Number] | None = None  # id -> grade above zero; empty when nothing is relevant
    relevant_passages: list[str] | None = None
    answerable: bool | None = None
    tags: list[str] = []
    error: str | None = None
    abstained: bool | None = None
    latency: Number | None = None  # seconds
    scores: dict[str, Number | None] = {}  # given by another tool; None where it left a gap
    reasons: dict[str, str] = {}  # that tool's explanation of a score
    other_references: list[str] = []  # alternatives, each as right as `reference`
    inputs: dict[str, Any] = {}  # what the pipeline gets besides the question, such as a tenant or a `history`
    tokens: Annotated[int, Meta(ge=0)] | None = None  # in and out, over all calls to a model
    cost: Number | None = None  # US dollars
    calls: list[Call] = []  # in order, as the recorder or the spans saw them
    extras: dict[str, Any] = {}  # the cells of the columns that no field took; not saved
    random_ids: list[str] | None = None  # the passages' UUIDs, where `context_ids` has their sources; not saved


def with_labelled_ids(rows: list[Row]) -> list[Row]:
    """The rows with their passages' UUIDs as ids, if those are what the labels name."""
    random = {name for row in rows if row.random_ids for name in {*row.random_ids} - {*(row.context_ids or ())}}
    if not random or all(random.isdisjoint(row.relevant_ids or ()) for row in rows):
        return rows
    return [structs.replace(row, context_ids=row.random_ids or row.context_ids, random_ids=None) for row in rows]


class Surroundings(Struct, omit_defaults=True):
    """What a run depended on besides the files in git."""

    variables: dict[str, str] = {}  # The values in the dotenv files that are no secret.
    packages: dict[str, str] = {}  # Each installed package's version.
    models: list[str] = []  # Those that the replies named.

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
    source: str = ""  # the path that it was read from
    sha256: str = ""
    label: str | None = None
    commit: str | None = None
    settings: dict[str, Any] = {}
    evaluators: dict[str, str] = {}  # score name -> who made it, where the file says
    surroundings: Surroundings | None = None
    means: dict[str, float] = {}  # for readers; the gate uses them only where a run has no rows
    sampled_from: int = 0  # how many questions there were before `--sample` chose these
    # How the file was read. None of this is saved.
    columns: dict[str, str] = {}  # Each field's column or path in the file.
    columns_guessed: bool = False  # Some column was read under a name that is not the usual one.
    unread: list[str] = []  # The columns that no field or score took.
