"""Which column holds which field in one file. Names propose; the cells and the other columns decide."""

import re
import shlex
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from ragwhy.core.errors import InputError
from ragwhy.core.score_names import meaning_of
from ragwhy.core.text import squash
from ragwhy.formats import labels, lists, scalars
from ragwhy.formats.columns import Columns, matches
from ragwhy.formats.headings import Guess, guess, is_parameter, key

Samples = Mapping[str, list[Any]]  # some filled cells of each column

_SAMPLE = 50
_LONGEST_TITLE = 150
_DOCUMENT_LIST = re.compile(
    r"""\[(?:['"](?:[^'"]{1,150}\.(?:md|pdf|txt|html?|docx?)|(?:doc|chunk)[\w#:-]*\d)['"],? ?)+\]"""
)
_AS_IDS = {"contexts": "context_ids", "relevant_passages": "relevant_ids"}
_AS_GOLD = {"contexts": "relevant_passages", "context_ids": "relevant_ids"}
PLACES = {"relevant_places": "relevant_ids", "context_places": "context_ids"}
_AMOUNTS = {"latency", "tokens", "tokens_in", "tokens_out", "cost"}
# Of two columns for one of these the likelier name wins. For any other field a guess could grade the wrong text.
_LIKELIER_WINS = {"question", "id", "history", *_AMOUNTS}


def samples_of(records: Iterable[dict[str, Any]]) -> dict[str, list[Any]]:
    samples: dict[str, list[Any]] = {}
    for record in records:
        for name, cell in record.items():
            if len(cells := samples.setdefault(name, [])) < _SAMPLE and not scalars.is_gap(cell):
                cells.append(cell)
    return samples


class Assignment:
    def __init__(self, path: str, columns: Columns, samples: Samples) -> None:
        self.path, self.samples, chosen = path, samples, columns.chosen
        mapped = [(field, name) for field, column in chosen.items() for name in matches(column, samples)]
        self.fields = {name: field for field, name in mapped}
        self.also = [(field, name) for field, name in mapped if self.fields[name] != field]  # one column, two fields
        self.unread: list[str] = []
        named = {name: found for name in samples if name not in self.fields and (found := guess(name))}
        self.guesses = {name: fit for name, found in named.items() if (fit := _suited(name, found, samples[name]))}
        self._tell_labels_from_results(chosen, columns.golden)
        for field in dict.fromkeys(found.field for found in self.guesses.values()):
            if field not in chosen:
                self.fields |= dict.fromkeys(self._choose(field), field)
        if "tokens" in self.fields.values():
            self.fields = {name: field for name, field in self.fields.items() if not field.startswith("tokens_")}
        self.fields = {name: self.fields[name] for name in samples if name in self.fields}
        self.guessed = any(
            not named[name].usual or named[name].field != field for name, field in self.fields.items() if name in named
        )
        self.may_be_ids = any(_may_be_ids(name, named[name]) for name in named if self.fields.get(name) == "contexts")
        rest = [name for name in samples if name not in self.fields]
        self.inputs = {name for name in rest if name.startswith("inputs.") and name not in self.guesses}
        self.passed_over = {name for name in rest if name in self.guesses or self._is_bookkeeping(name)}

    def _is_bookkeeping(self, name: str) -> bool:
        return is_parameter(name) and (key(name) in ("", "index") or all(map(_is_number, self.samples[name])))

    def _named(self, *fields: str) -> list[str]:
        return sorted(
            (n for n, found in self.guesses.items() if found.field in fields), key=lambda n: self.guesses[n].rank
        )

    def _move(self, name: str, field: str) -> None:
        self.guesses[name] = self.guesses[name]._replace(field=field)

    def _tell_labels_from_results(self, chosen: Collection[str], golden: bool) -> None:
        """A bare name beside one that is plainly the pipeline's, or in a file with no results, is the golden set's."""
        answers = self._named("answer")
        bare = [name for name in answers if self.guesses[name].bare]
        has_reference = "reference" in chosen or self._filled(self._named("reference"))
        if len(bare) == 1 and (golden or len(answers) > 1) and not has_reference:
            self._move(bare[0], "reference")
        labelled_bare = any(self.guesses[name].field == "reference" for name in bare)
        has_results = (
            "answer" in chosen
            or self._filled(self._named("answer"))
            or any(meaning_of(name).gated for name in self.samples if name not in self.guesses and self.samples[name])
        )
        is_golden = not has_results and self._filled(self._named("reference"))
        for field, gold in _AS_GOLD.items():
            names = self._named(field)
            retrieved = [name for name in names if not self.guesses[name].bare]
            for name in self._filled(names):
                found, is_context = self.guesses[name], key(name) == "context"
                if not found.bare or gold in chosen or self._filled(self._named(gold)):
                    continue
                # `retrieval_context` is DeepEval's name, and there `context` is what should have been found.
                paired = labelled_bare or (is_context and "retrievalcontext" in map(key, retrieved))
                if (is_golden and (golden or (is_context and answers) or not found.usual)) or (
                    paired and retrieved and not any(self._repeats(name, other) for other in retrieved)
                ):
                    self._move(name, gold)
        for name in self._named("contexts", "context_ids"):
            # Beside an answer, a lone `source` or `doc_id` may be where the question came from.
            if (
                (found := self.guesses[name]).bare
                and not found.usual
                and not found.plural
                and "context" not in key(name)
            ):
                del self.guesses[name]

    def _filled(self, names: list[str]) -> list[str]:
        return [name for name in names if self.samples[name]]

    def _repeats(self, name: str, other: str) -> bool:
        """Whether a column is only the other one again, or its passages joined."""
        cells, others = self.samples[name], self.samples[other]
        if cells == others:
            return True
        try:
            if not others or any(isinstance(lists.unpack(cell), list) for cell in cells):
                return False
            whole = squash(" ".join(map(str, cells)))
            listed = [found for found in map(lists.unpack, others) if isinstance(found, list)]
            return bool(listed) and all(squash(text) in whole for cell in listed for text in lists.texts(cell))
        except ValueError:
            return False

    def _choose(self, field: str) -> list[str]:
        names = self._named(field)
        if field in ("tags", "scores"):
            return names
        if field == "answer" and self.guesses[names[0]].usual and not self.samples[names[0]]:
            names = [name for name in names if self.guesses[name].usual]  # blank answers are a result: guess no others
        names = self._filled(names) or names[:1]
        for name in reversed(names[:]):
            if any(self._repeats(name, other) for other in names if other != name):
                names.remove(name)
        listed = [name for name in names if field == "contexts" and all(map(_is_list, self.samples[name]))]
        if len(names) > 1 and len(listed) == 1:  # beside the list, a text is what the prompt made of it
            self.unread += [name for name in names if name not in listed]
            return listed
        if len(names) < 2:
            return names
        first, second = (self.guesses[name] for name in names[:2])
        decisive = None if field in _LIKELIER_WINS else 2  # the order of the usual names says nothing of the rest
        doubtful = field == "answer" and first.bare and not second.bare and key(names[1]) not in ("result", "results")
        if not doubtful and first.rank[:decisive] < second.rank[:decisive]:
            self.unread += [] if field in _LIKELIER_WINS else names[1:]
            return names[:1]
        if field in _AMOUNTS or (not first.usual and field not in ("question", "answer", "contexts", "reference")):
            self.unread += names
            return []
        likelier = shlex.quote(f"{field}={names[first.bare and not second.bare]}")
        raise InputError(
            f"{self.path}: both {names[0]!r} and {names[1]!r} could be the {field} column; "
            f"choose with --map {field}=COLUMN, as in --map {likelier}"
        )


def _is_number(cell: Any) -> bool:
    try:
        scalars.number(cell)
    except ValueError as error:
        return not isinstance(error, scalars.NotANumber)
    return True


def _is_list(cell: Any) -> bool:
    return isinstance(cell, list) or (isinstance(cell, str) and cell.startswith(("['", '["', "[{", "[]")))


def _is_amount(cell: Any) -> bool:
    return _is_number(cell.strip("$ms ") if isinstance(cell, str) else cell)


def _is_mark(cell: Any) -> bool:
    return isinstance(cell, bool) or _is_number(cell) or labels.read(cell) is not None


def _suited(name: str, found: Guess, cells: list[Any]) -> Guess | None:
    """The guess as the cells bear it out: `correct_answer` may be a verdict, and `retrieved_docs` a count or ids."""
    field = found.field
    if not cells or (field == "latency" and found.usual):
        return found
    if field in _AMOUNTS:
        return found if all(map(_is_amount, cells)) else None
    if field in ("answerable", "unanswerable", "abstained") and not found.usual:
        return found if all(map(scalars.is_flag, cells)) else None
    if field in PLACES:
        return found
    if field == "inputs":  # a plural of `input`, if it holds text
        is_text = all(isinstance(cell, str) and not cell.startswith("{") for cell in cells)
        return guess("input") if is_text else found
    if field == "reference" and "answer" not in key(name) and all(map(_lists_documents, cells)):
        # `references` are more often the answer's citations than labels.
        return None if key(name) == "references" else found._replace(field="relevant_ids", rank=(2, 0, 0))
    marks = all(map(_is_mark, cells))
    if not found.usual and field not in ("id", "tags", "history"):
        # A label may be a year, a "yes" or a numbered document, unless its name can be that of a verdict or a count.
        says_label = field == "reference" or (field in _AS_IDS.values() and key(name).endswith(("id", "ids")))
        says_label |= field == "answer" and "answer" in key(name)
        if marks and (not says_label or meaning_of(name).gated):
            return None
        if field in ("question", "answer", "reference") and any(_is_structure(cell, field) for cell in cells):
            return None
        if (
            field != "contexts"
            and key(name).endswith(("result", "results"))
            and not any(" " in str(cell) for cell in cells)
        ):
            return None
    if field in _AS_IDS and all(type(cell) is int or (isinstance(cell, str) and cell.isdigit()) for cell in cells):
        return None
    return _as_ids_or_texts(name, found, cells)


def _lists_documents(cell: Any) -> bool:
    return _is_list(cell) and bool(_DOCUMENT_LIST.fullmatch(str(cell)))


def _is_structure(cell: Any, field: str) -> bool:
    if isinstance(cell, list):
        return field == "question" or any(isinstance(item, dict | list) for item in cell)
    return isinstance(cell, dict)


def _may_be_ids(name: str, found: Guess) -> bool:
    return not found.usual or "doc" in key(name) or "chunk" in key(name)


def _as_ids_or_texts(name: str, found: Guess, cells: list[Any]) -> Guess | None:
    """Documents and sources are as often named as quoted."""
    try:
        filled = [cell for cell in cells if lists.unpack(cell) != []]
        if filled and _may_be_ids(name, found) and found.field in _AS_IDS:
            titled = not found.usual and ("doc" in key(name) or "source" in key(name))  # such as "Annual Report"
            if all(map(lists.are_ids, filled)) or (titled and not _quotes(filled)):
                found = found._replace(field=_AS_IDS[found.field], rank=(2, 0, 0))
        elif found.field == "relevant_ids" and key(name).endswith(("doc", "docs")) and _quotes(filled):
            found = found._replace(field="relevant_passages")
    except ValueError:
        return found if found.usual else None
    # A lone `source` or `doc_id` may be where the question came from, or who wrote it.
    is_lone = found.field == "context_ids" and found.bare and not found.usual and not found.plural
    return None if is_lone else found


def _quotes(cells: list[Any]) -> bool:
    """Whether some cell holds a sentence, and not only titles."""
    quoting = (cell for cell in cells if not lists.are_ids(cell))
    texts = (text for cell in quoting for text in lists.texts(cell))
    return any(len(text) > _LONGEST_TITLE or text.endswith((".", "。")) for text in texts)


def likely_map(samples: Samples, taken: Collection[str]) -> str:
    """A sentence with the `--map` that is most likely, for a file in which no name says where the question is."""
    texts = {
        name: cells
        for name, cells in samples.items()
        if name not in taken and cells and all(isinstance(cell, str) and not _is_mark(cell) for cell in cells)
    }
    if not texts:
        return ""

    def likelihood(name: str) -> tuple[float, ...]:
        cells = texts[name]
        asks = sum(cell.rstrip().endswith(("?", "？", "؟")) for cell in cells)
        return asks / len(cells), any(" " in cell for cell in cells), len(set(cells)) / len(cells)

    best = max(texts, key=likelihood)
    return f". Most likely: --map {shlex.quote(f'question={best}')}, which holds {texts[best][0][:60]!r}"
