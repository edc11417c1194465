"""Finds the passages in a trace that the model was given for its answer."""

import re
from collections.abc import Iterator
from itertools import chain

from ragwhy.core.conversation import leaves, since_question, within
from ragwhy.formats import passages
from ragwhy.formats.mapping import opened
from ragwhy.formats.passages import SCRUBBED, Passage
from ragwhy.formats.spans import messages
from ragwhy.formats.spans.span import MODEL, RERANK, SEARCH, TOOL, Span, walk

_NOT_LETTERS = re.compile(r"\\[nrt]|[\W_]")
_PIECE = 40  # This many letters are enough to tell one passage from another.
_SHORTEST = 10  # A text of fewer letters, such as a grader's "yes", may be in any prompt by chance.


def of(tops: list[Span], question: str) -> tuple[list[Passage] | None, str]:
    """The passages, or None if the trace records no search; and the attribute that holds them."""
    calls, searches = list(walk(tops, MODEL)), list(_searches(tops))
    if not searches or any(passage.text is None for span in searches for passage in _results(span)):
        searches = list(walk(tops, TOOL)) or _searching_functions(tops, calls, question) or searches
    retrieved: list[Passage] = []
    for span in searches:
        if span.kind == RERANK and span.failure is None:
            candidates = {passage.text for passage in _documents(span, "candidates")}
            others = [passage for passage in retrieved if passage.text not in candidates]
            retrieved = others if len(others) < len(retrieved) else []
        earlier = set(retrieved)
        retrieved += [passage for passage in _results(span) if passage not in earlier]
    is_scrubbed = any(SCRUBBED.fullmatch(passage.text or "") for passage in retrieved)
    # A prompt repeats the results of tools, also where their own spans are missing or scrubbed.
    for call in reversed(calls) if not searches or is_scrubbed else ():
        if results := [result for turn in since_question(messages.prompt(call)) for result in turn.results]:
            items = (item for result in results for item in passages.in_result(result))
            return list(dict.fromkeys(map(passages.read, items))), call.origin("prompt", "input")
    if not searches:
        return None, ""
    return retrieved if is_scrubbed else _in_prompts(retrieved, calls) or retrieved, searches[-1].origin(
        "documents", "output"
    )


def _searches(spans: list[Span]) -> Iterator[Span]:
    """The searches and rerankings in order of time. One that wraps others, as an ensemble does, replaces them."""
    for span in spans:
        inner = [] if span.kind in (SEARCH, RERANK) and _results(span) else list(_searches(span.children))
        # A wrapper that wrote an output, and no passages, returned none.
        returned_none = span.origin("output") and not any(leaves(opened(span.get("output"))))
        yield from [span] if span.kind in (SEARCH, RERANK) and (returned_none or not inner) else inner


def _searching_functions(tops: list[Span], calls: list[Span], question: str) -> list[Span]:
    """The spans of the plain function whose results make up the most prompt text, which is taken to be the search.

    This is needed because a tracing decorator does not mark a search function's span as a search.
    """
    prompts, asked = "".join(map(_prompt, calls)), _letters(question)

    def share(span: Span) -> int:
        output = opened(span.get("output"))
        # Messages are no passages, and a lone text may be instructions unless it was made from the question.
        if within(output) or (isinstance(output, str) and messages.question(span) != question):
            return 0
        texts = [passage.text or "" for passage in _results(span)]
        quoted = (text for text in map(_letters, texts) if len(text) >= _SHORTEST and text in prompts)
        letters = sum(len(text) for text in quoted if text not in asked and asked not in text)
        return letters or any(map(SCRUBBED.fullmatch, texts))  # What was scrubbed cannot be looked for.

    functions = [span for span in walk(tops, "") if span.origin("output") and not any(walk([span], MODEL))]
    best = max(functions, key=share, default=None)
    return [span for span in functions if span.name == best.name] if best and share(best) else []


def _results(span: Span) -> list[Passage]:
    if span.origin("documents"):
        return _documents(span, "documents")
    if span.kind in (SEARCH, RERANK) and span.origin("output") == "output.value":
        return []  # OpenInference lists what a search found under its documents, and prints anything here.
    return [passages.read(item) for item in passages.in_result(span.get("output"))]


def _documents(span: Span, field: str) -> list[Passage]:
    if not isinstance(items := opened(span.get(field) or []), list):
        raise ValueError("a list of documents is cut off or broken; export the spans without a limit on length")
    return [passages.read(item) for item in items]


def _prompt(call: Span) -> str:
    return _letters("".join(text for turn in messages.prompt(call) for text in leaves(opened(messages.wording(turn)))))


def _in_prompts(retrieved: list[Passage], calls: list[Span]) -> list[Passage]:
    """The passages that the answer's prompts hold, in that order, since untraced code may filter and sort them.

    These prompts are the last one that holds a passage, and those whose reply it goes on to refine or combine.
    """
    texts = [_letters(passage.text or "") for passage in retrieved]
    prompts, places = "", [-1] * len(retrieved)
    for call in reversed(calls if all(texts) else []):
        reply = _letters(messages.answer(call) or "")
        if max(places, default=0) < 0 or (len(reply) >= _SHORTEST and reply in prompts):
            prompts = _prompt(call) + prompts
            places = _places(texts, prompts)
    return [retrieved[index] for place, index in sorted(zip(places, range(len(places)), strict=True)) if place >= 0]


def _places(texts: list[str], prompts: str) -> list[int]:
    """The position of each passage in the prompts, whole or shortened; -1 if it is absent."""
    rest = prompts
    for text in texts:  # Passages found whole are blanked out, so that a piece of another cannot match inside them.
        rest = rest.replace(text, " " * len(text))
    places = []
    for text in texts:
        starts = (0, (len(text) - _PIECE) // 2, len(text) - _PIECE) if len(text) > _PIECE else ()
        positions = chain([prompts.find(text)], (rest.find(text[start : start + _PIECE]) for start in starts))
        places.append(next((place for place in positions if place >= 0), -1))
    return places


def _letters(text: str) -> str:
    """A text without what formatting and escaping change."""
    return _NOT_LETTERS.sub("", text).casefold()
