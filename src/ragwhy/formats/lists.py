"""Ids and tags, from a JSON value or the text of a cell. A bad one raises ValueError."""

import re
from reprlib import repr as brief
from typing import Any

from ragwhy.formats import literals, passages, scalars

_BETWEEN_IDS = re.compile(r"[;|\n]")
_LIKE_AN_ID = re.compile(r"[!-~]{1,300}|.{1,150}\.[a-zA-Z]{2,4}(?:[#:]\S*)?")  # This is one word, or a file's name.
_BETWEEN_TAGS = re.compile(r"[;|\n,]")


def unpack(value: Any) -> Any:
    return literals.parse(value.strip()) if isinstance(value, str) else value


def ids(value: Any) -> list[str]:
    return _names(unpack(value), _BETWEEN_IDS)


def tags(value: Any) -> list[str]:
    value = unpack(value)
    if isinstance(value, dict):
        return [f"{scalars.text(name)}={scalars.output(item)}" for name, item in value.items()]
    return _names(value, _BETWEEN_TAGS)


def grades(value: Any) -> dict[str, float]:
    value = unpack(value)
    if not isinstance(value, dict) or any(isinstance(value.get(key), str) for key in passages.ID_KEYS):
        return dict.fromkeys(_names(value, _BETWEEN_IDS), 1.0)
    graded = {scalars.identifier(name): scalars.number(grade) for name, grade in value.items()}
    return {name: grade for name, grade in graded.items() if grade is not None and grade > 0}


def named(value: Any) -> dict[str, Any]:
    value = unpack(value)
    if value == []:  # The parser of printed literals reads {} as [].
        return {}
    if not isinstance(value, dict):
        raise ValueError(f"expected an object such as {{'faithfulness': 0.9}}, found {brief(value)}")
    return {scalars.text(name): item for name, item in value.items()}


def are_ids(value: Any) -> bool:
    """Whether a cell names passages, and does not quote them."""
    value = unpack(value)
    items = _BETWEEN_IDS.split(value) if isinstance(value, str) else value
    return all(
        not passages.is_document(item) and passages.id_choices(item)
        if isinstance(item, dict)
        else _LIKE_AN_ID.fullmatch(str(item).strip())
        for item in passages.flat(items)
    )


def texts(value: Any) -> list[str]:
    """The texts of the passages in a cell."""
    return passages.texts(passages.in_cell(value))


def _names(value: Any, between: re.Pattern[str]) -> list[str]:
    if isinstance(value, str):
        if value.startswith("[") and "]" not in value:
            raise ValueError(literals.BROKEN_LIST)
        if value.startswith("[") and value.endswith("]"):  # The list was typed without quotes: [a, b].
            value = [name.strip(" '\"‘’“”") for name in _BETWEEN_TAGS.split(value[1:-1])]
        else:
            value = between.split(value)
    return [name for item in passages.flat(value) if not scalars.is_blank(item) for name in _ids_of(item)]


def _ids_of(item: Any) -> list[str]:
    choices = passages.id_choices(item).values() if isinstance(item, dict) else ()
    return next((names for names in choices if names[0] == passages.read(item).id), None) or [scalars.identifier(item)]
