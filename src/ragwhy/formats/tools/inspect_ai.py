"""Inspect AI's logs: a zip of JSON files (.eval), or one JSON value."""

import json
import re
import zlib
from io import BytesIO
from typing import Any
from zipfile import ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import zstandard

from ragwhy.core import conversation
from ragwhy.core.errors import InputError
from ragwhy.formats import passages
from ragwhy.formats.columns import Columns
from ragwhy.formats.mapping import Via, search
from ragwhy.formats.scalars import optional_text
from ragwhy.formats.source import Cells, Document, Source, check_size
from ragwhy.formats.tools.scores import Better, Score, plain_name, score
from ragwhy.formats.tools.tool import LABELS, RETRIEVED, At, Tool, by_usual_names, first_of, members

_SAMPLE = re.compile(r"samples/.*[^/]")
_ZSTANDARD = 93  # This is the zip format's number for the method.
_GRADES = {"C": 1, "P": 0.5, "I": 0, "N": 0}  # These mean correct, partly correct, incorrect, and no answer.
_TRANSCRIPT = ("events", "events_data", "attachments", "timelines")  # These are most of a log's size.


def read(source: Source, columns: Columns) -> Document:
    try:
        with ZipFile(BytesIO(source.data)) as archive:
            files = {info.filename: info for info in archive.infolist()}  # A retried sample comes twice.
            check_size(source.path, sum(info.file_size for info in files.values()), "the unpacked file")
            header = _member(archive, files["header.json"]) if "header.json" in files else {"status": "started"}
            samples = [_member(archive, files[name]) for name in files if _SAMPLE.fullmatch(name)]
    except (BadZipFile, EOFError, RuntimeError, ValueError, zlib.error, zstandard.ZstdError) as error:
        raise InputError(f"{source.path}: the Inspect log is cut off or broken ({error})") from None
    return _samples(source, header | {"samples": samples})


def _member(archive: ZipFile, info: ZipInfo) -> Cells:
    """No more is unpacked than the size that the archive declares."""
    if info.compress_type == _ZSTANDARD:
        # Before Python 3.14, zipfile lacks this method, so it is made to return the packed bytes.
        size, info.file_size, info.compress_type = info.file_size, info.compress_size, ZIP_STORED
        del info.CRC
        data = zstandard.ZstdDecompressor().stream_reader(archive.read(info), read_across_frames=True).read(size)
    else:
        data = archive.open(info).read(info.file_size)
    return {name: cell for name, cell in members(json.loads(data)).items() if name not in _TRANSCRIPT}


def _samples(source: Source, log: Cells) -> Document:
    if log.get("status") not in ("success", "error"):
        raise InputError(
            f"{source.path}: the log's status is {log.get('status')!r}; only a finished run can be compared"
        )
    model = optional_text(search("eval.model", log))
    return source.table(log.get("samples") or [], settings=model and {"model": model})


def _scores(cell: Any) -> list[Score]:
    scores = []
    for scorer, result in members(cell).items():
        value, reason = members(result).get("value"), members(result).get("explanation")
        judge = search("metadata.grading[-1].model", result)
        for name, grade in value.items() if isinstance(value, dict) else [(scorer, value)]:
            better = Better.PASSED if str(grade) in _GRADES else Better.AS_NAMED
            scores.append(score(plain_name(name), _GRADES.get(str(grade), grade), reason, judge, better))
    return scores


def _derived(sample: Cells) -> Cells:
    *history, asked = conversation.within(sample.get("input"), "user") or [conversation.Message("user")]
    turns = [{"role": turn.role, "content": turn.text} for turn in history if turn.role != "system"]
    row: Cells = {"question": At("input", asked.text), "history": At("input", turns or None)}
    row["answer"] = first_of(sample, "output.completion")
    if row["answer"].value is None and (replies := conversation.within(sample.get("output"))):  # The log is old.
        row["answer"] = At("output.choices", replies[0].text)
    # An agent hands in its answer through the tool `submit`.
    path = "messages[?role == 'tool' && function != 'submit' && !error].content"
    if results := search(path, sample):
        row["contexts"] = At(path, [passage for result in results for passage in passages.in_result(result)])
    # A StoreModel puts its class's name before each key.
    store = {name.rpartition(":")[2]: cell for name, cell in members(sample.get("store")).items()}
    row |= by_usual_names("metadata", sample.get("metadata"), *RETRIEVED, *LABELS[1:])
    return row | by_usual_names("store", store, *RETRIEVED)


TOOL = Tool(
    {
        "id": Via("id", lambda id: id if isinstance(id, str) else None),  # Samples without ids are numbered.
        "reference": Via("target", lambda target: target or None),
        "error": "error.message",
        "scores": Via("scores", _scores),
    },
    _derived,
    unwrap=lambda source, log: _samples(source, log) if log.keys() >= {"eval", "plan", "status"} else None,
    ignored="|".join((*_TRANSCRIPT, "messages|output|uuid|.+_at|.+_usage|error_retries")),
    evaluator="inspect",
)
