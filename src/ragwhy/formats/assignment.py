"""Decides which column holds which field. A name gives a guess, which the cells and other columns must confirm."""

import re
import shlex
from collections.abc import Collection, Mapping
from typing import Any

from ragwhy.core.errors import InputError
from ragwhy.core.score_names import meaning_of
from ragwhy.core.text import squash
from ragwhy.formats import lists, scalars
from ragwhy.formats.columns import Columns
from ragwhy.formats.fields import PLACES
from ragwhy.formats.headings import AS_LABELS, Guess, guess, is_parameter, key
from ragwhy.formats.mapping import opened
from ragwhy.formats.sample import is_compound

Samples = Mapping[str, list[Any]]  # These are some filled cells of each column.

_LONGEST_TITLE = 150
_LIST_OF_FILES = re.compile(r"""\[(?:['"][^'"]{1,150}\.(?:md|pdf|txt|html?|docx?)['"],? ?)+\]""")
_AS_IDS = {"contexts": "context_ids", "relevant_passages": "relevant_ids"}
_AMOUNTS = {"latency", "tokens", "tokens_in", "tokens_out", "cost"}
# If two columns could hold one of these fields, the order of the usual names may break the tie. For other fields it
# may not, since a wrong guess could grade the wrong text.
_LIKELIER_WINS = {"question", "id", "history", *_AMOUNTS}


class Assignment:
    """`fields` pairs columns with fields. Of the other columns, all but `inputs` and `passed_over` may be scores."""

    def __init__(self, path: str, columns: Columns, samples: Samples) -> None:
        self.path, self.samples = path, samples
        spelled = {key(name): name for name in samples}
        wanted = {field: name if name in samples else spelled.get(key(name)) for field, name in columns.chosen.items()}
        self.chosen = {field: name for field, name in wanted.items() if name is not None}
        named = {name: guessed for name in samples if name not in self.chosen.values() and (guessed := guess(name))}
        self.guesses = {name: fit for name in named if (fit := _confirmed(name, named[name], samples[name]))}
        self.unread: list[str] = []
        self._find_labels(columns.golden)
        fields = dict.fromkeys(fit.field for fit in self.guesses.values() if fit.field not in self.chosen)
        picked = [(name, field) for field in fields for name in self._choose(field)]
        # One column may fill two fields, and several may fill `tags`.
        self.fields = [(name, field) for field, name in self.chosen.items()] + picked
        if any(field == "tokens" for _, field in self.fields):
            self.fields = [(name, field) for name, field in self.fields if not field.startswith("tokens_")]
        self.guessed = any(not named[name].usual or named[name].field != field for name, field in picked)
        self.may_be_ids = any(field == "contexts" and _may_be_ids(name, named[name]) for name, field in picked)
        rest = [name for name in samples if name not in dict(self.fields)]
        self.inputs = {name for name in rest if name.startswith("inputs.") and name not in self.guesses}
        self.passed_over = {name for name in rest if name in self.guesses or self._is_bookkeeping(name)}

    def _is_bookkeeping(self, name: str) -> bool:
        return is_parameter(name) and (key(name) in ("", "index") or all(map(scalars.is_number, self.samples[name])))

    def _named(self, field: str) -> list[str]:
        """The columns that may hold the field, likeliest first."""
        names = (name for name, guessed in self.guesses.items() if guessed.field == field)
        return sorted(names, key=lambda name: self.guesses[name].rank)

    def _has(self, field: str) -> bool:
        return field in self.chosen or any(self.samples[name] for name in self._named(field))

    def _find_labels(self, golden: bool) -> None:
        """Decides whether an unqualified name, such as `answer` or `context`, holds labels and not results."""
        answers = self._named("answer")
        plain = [name for name in answers if self.guesses[name].unqualified]
        answer_is_label = len(plain) == 1 and (golden or len(answers) > 1) and not self._has("reference")
        if answer_is_label:
            self.guesses[plain[0]] = self.guesses[plain[0]]._replace(field="reference")
        scored = any(cells and meaning_of(n).gated for n, cells in self.samples.items() if n not in self.guesses)
        only_labels = self._has("reference") and not self._has("answer") and not scored
        for field in ("contexts", "context_ids"):
            retrieved = [name for name in self._named(field) if not self.guesses[name].unqualified]
            for name in (name for name in self._named(field) if self.guesses[name].unqualified and self.samples[name]):
                guessed, is_context = self.guesses[name], key(name) == "context"
                in_golden_set = only_labels and (golden or (is_context and answers) or not guessed.usual)
                # `retrieval_context` is DeepEval's name, and there `context` is what should have been found.
                is_pair = answer_is_label or (is_context and "retrievalcontext" in map(key, retrieved))
                beside_results = is_pair and retrieved and not any(self._repeats(name, other) for other in retrieved)
                if (in_golden_set or beside_results) and not self._has(AS_LABELS[field]):
                    self.guesses[name] = guessed._replace(field=AS_LABELS[field])
                elif _is_single_source(guessed) and "context" not in key(name):
                    del self.guesses[name]

    def _repeats(self, name: str, other: str) -> bool:
        """Whether a column is only the other one again, or its passages joined."""
        cells, others = self.samples[name], self.samples[other]
        if cells == others or any(map(is_compound, cells)):
            return cells == others
        whole, listed = squash(" ".join(map(str, cells))), [cell for cell in others if isinstance(opened(cell), list)]
        try:
            return bool(listed) and all(squash(text) in whole for cell in listed for text in lists.texts(cell))
        except ValueError:
            return False

    def _choose(self, field: str) -> list[str]:
        names = self._named(field)
        if field in ("tags", "scores"):
            return names
        if field == "answer" and self.guesses[names[0]].usual and not self.samples[names[0]]:
            names = [name for name in names if self.guesses[name].usual]  # Blank answers are a real result.
        names = [name for name in names if self.samples[name]] or names[:1]
        for name in reversed(names[:]):
            if any(self._repeats(name, other) for other in names if other != name):
                names.remove(name)
        winner = names[:1] if len(names) < 2 else self._likeliest(field, names)
        self.unread += [name for name in names if name not in winner]
        return winner

    def _likeliest(self, field: str, names: list[str]) -> list[str]:
        """The one column that plainly holds the field. Where a wrong guess would change a verdict, the user chooses."""
        listed = [name for name in names if field == "contexts" and all(map(is_compound, self.samples[name]))]
        if len(listed) == 1:  # A text beside the list is only the passages as formatted for the prompt.
            return listed
        first, second = (self.guesses[name] for name in names[:2])
        # A depth of 2 ignores the last part of a rank, which is only the name's position among the usual names.
        depth = None if field in _LIKELIER_WINS else 2
        may_be_reference = field == "answer" and first.unqualified and not second.unqualified
        if not may_be_reference and first.rank[:depth] < second.rank[:depth]:
            return names[:1]
        if field in _AMOUNTS or (not first.usual and field not in ("question", "answer", "contexts", "reference")):
            return []
        likelier = shlex.quote(f"{field}={names[first.unqualified and not second.unqualified]}")
        raise InputError(
            f"{self.path}: both {names[0]!r} and {names[1]!r} could be the {field} column; "
            f"choose with --map {field}=COLUMN, as in --map {likelier}"
        )


def _confirmed(name: str, guessed: Guess, cells: list[Any]) -> Guess | None:
    """The guess as corrected by the cells, or None if they contradict it.

    For example, `correct_answer` may hold verdicts, and `retrieved_docs` may hold counts or ids.
    """
    field = guessed.field
    if not cells or field in PLACES or (field == "latency" and guessed.usual):
        return guessed
    if field in _AMOUNTS:
        return guessed if all(scalars.is_number(str(cell).strip("$ms ")) for cell in cells) else None
    if field in ("answerable", "unanswerable", "abstained"):
        return guessed if guessed.usual or all(map(scalars.is_flag, cells)) else None
    if field == "inputs":  # If its cells are plain text, the column is read as `input`, which is the question.
        return guess("input") if all(isinstance(cell, str) and cell[0] != "{" for cell in cells) else guessed
    if field == "reference" and "answer" not in key(name) and all(_LIST_OF_FILES.fullmatch(str(c)) for c in cells):
        # `references` are more often the answer's citations than labels.
        return None if key(name) == "references" else guessed._replace(field="relevant_ids", rank=(2, 0, 0))
    if not guessed.usual and field not in ("id", "tags", "history") and _is_something_else(name, field, cells):
        return None
    if field in _AS_IDS and all(str(cell).isdigit() for cell in cells):
        return None
    try:
        guessed = _as_ids_or_texts(name, guessed, [cell for cell in cells if lists.unpack(cell) != []])
    except ValueError:
        return guessed if guessed.usual else None
    return None if guessed.field == "context_ids" and _is_single_source(guessed) else guessed


def _is_something_else(name: str, field: str, cells: list[Any]) -> bool:
    """Whether the cells under an unusual name are scores, statuses or whole objects."""
    # An answer may be a year or a "yes", and an id a number, unless the name can be that of a verdict.
    may_be_short = field == "reference" or (field == "answer" and "answer" in key(name))
    may_be_short |= field in _AS_IDS.values() and key(name).endswith(("id", "ids"))
    if all(map(_is_score, cells)) and (not may_be_short or meaning_of(name).gated):
        return True
    if field != "contexts" and key(name).endswith(("result", "results")) and not any(" " in str(c) for c in cells):
        return True
    parts = (part for cell in cells for part in (cell if isinstance(cell, list) and field != "question" else [cell]))
    return field in ("question", "answer", "reference") and any(isinstance(part, dict | list) for part in parts)


def _is_score(cell: Any) -> bool:
    return isinstance(cell, bool) or scalars.is_number(cell) or scalars.label(cell) is not None


def _is_single_source(guessed: Guess) -> bool:
    """A single `source` or `doc_id` may say where the question came from, and not what was retrieved."""
    return guessed.unqualified and not guessed.usual and not guessed.plural


def _may_be_ids(name: str, guessed: Guess) -> bool:
    return not guessed.usual or "doc" in key(name) or "chunk" in key(name)


def _as_ids_or_texts(name: str, guessed: Guess, cells: list[Any]) -> Guess:
    """A column of documents or sources may hold either their ids or their texts, so the cells decide."""
    if cells and guessed.field in _AS_IDS and _may_be_ids(name, guessed):
        may_be_titles = not guessed.usual and ("doc" in key(name) or "source" in key(name))
        if all(map(lists.are_ids, cells)) or (may_be_titles and not _hold_sentences(cells)):
            return guessed._replace(field=_AS_IDS[guessed.field], rank=(2, 0, 0))
    elif guessed.field == "relevant_ids" and key(name).endswith(("doc", "docs")) and _hold_sentences(cells):
        return guessed._replace(field="relevant_passages")
    return guessed


def _hold_sentences(cells: list[Any]) -> bool:
    texts = (text for cell in cells if not lists.are_ids(cell) for text in lists.texts(cell))
    return any(len(text) > _LONGEST_TITLE or text.endswith((".", "。")) for text in texts)


def offer_question_column(samples: Samples, taken: Collection[str]) -> str:
    """A sentence that offers the first column in which most cells end in a question mark, if there is one."""
    for name, cells in samples.items():
        if name not in taken and 2 * sum(str(cell).rstrip().endswith(("?", "？", "؟")) for cell in cells) > len(cells):
            return f". Most likely: --map {shlex.quote(f'question={name}')}"
    return ""
