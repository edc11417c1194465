"""Reads the documents of a folder, and names what it leaves out. Nothing else can reach the model."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ragwhy.core.errors import InputError
from ragwhy.core.files import mended
from ragwhy.core.progress import log, tracked
from ragwhy.core.secrets import SECRET_NAME, is_opaque, public
from ragwhy.core.text import STOPS, words
from ragwhy.drafting.readers import LARGEST, READERS, TABLES, TOO_LARGE, Skipped, with_headings

FEWEST_WORDS = 4  # A shorter document or passage states no fact, and would match any chunk.
_INSTALLED = ("node_modules", "site-packages", "__pycache__")
_NAMES_SHOWN = 30


def read_documents(folder: Path) -> dict[str, str]:
    """Each document's text, with credentials masked, by its path from the folder."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name the one that holds your documents.")
    documents, notes = {}, defaultdict[str, list[str]](list)
    for path in tracked("Reading documents", _files(folder, folder, notes)):
        name = _name(path, folder)
        try:
            text = _text(path, name)
            masked = public(text)  # A cut between excerpts could hide a credential, so masking comes first.
            # A table is masked in both layouts, since each reveals credentials that the other does not.
            if path.suffix.lower() in TABLES:
                text, masked = with_headings(text), public(with_headings(masked))
        except (Skipped, OSError) as reason:
            notes[_note(reason)].append(name)
            continue
        documents[name] = masked
        if masked != text:
            notes["Masked what looks like a credential in"].append(name)
    for note, names in notes.items():
        more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
        log.warning(f"{note}: {', '.join(names[:_NAMES_SHOWN])}{more}")
    if not documents:
        raise InputError(f"{folder} has no documents that could be read. The known kinds are {', '.join(READERS)}.")
    return documents


def _name(path: Path, root: Path) -> str:
    return str(mended(path.relative_to(root).as_posix()))


def _note(reason: Exception) -> str:
    return f"Skipped ({reason.strerror if isinstance(reason, OSError) else reason})"


def _files(folder: Path, root: Path, notes: dict[str, list[str]]) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        try:
            if path.name.startswith("."):
                raise Skipped("hidden")
            if path.is_symlink():  # It may lead out of the folder that the user agreed to send.
                raise Skipped("a link")
            if not path.is_dir():
                yield path
            elif path.name in _INSTALLED or os.path.lexists(path / "pyvenv.cfg"):
                raise Skipped("installed packages")
            else:
                yield from _files(path, root, notes)
        except (Skipped, OSError) as reason:
            notes[_note(reason)].append(_name(path, root))


def _text(path: Path, name: str) -> str:
    if path.suffix.lower() not in READERS or not path.is_file():
        raise Skipped("not a text, Markdown, HTML, CSV, PDF or .docx document")
    if path.stat().st_size > LARGEST:
        raise Skipped(TOO_LARGE)
    text = READERS[path.suffix.lower()](path.read_bytes())
    if _stores_secrets(name, text):
        raise Skipped("may hold secrets")
    if len(words(text[:10_000])) < FEWEST_WORDS:
        raise Skipped("next to no text; a scan needs OCR first" if path.suffix.lower() == ".pdf" else "next to no text")
    return text


def _stores_secrets(name: str, text: str) -> bool:
    """A bare key cannot be recognised, so this goes by the file's name. Prose about passwords does not count."""
    parts = name.rpartition(".")[0].split("/")
    if not any(SECRET_NAME.search(form) for part in parts for form in (part, part.removesuffix("s"))):
        return False
    is_prose = re.search(rf"[{STOPS}](?:\s|$)", text)
    return not is_prose or any(map(is_opaque, text.split()))
