"""The fix that needs no model: where a hunk changes one number, the passing value that is closest to the new one."""

from collections.abc import Callable
from contextlib import suppress

from ragwhy.change.edits import NUMBER, Edit, Source
from ragwhy.change.hunks import GitChange, Hunk
from ragwhy.change.patch import Edits, File
from ragwhy.investigator.fixing.examination import Examination, Rejected
from ragwhy.investigator.fixing.patches import safe_patch
from ragwhy.investigator.results import Fix

_BISECTIONS = 4


def nearest_value(change: GitChange, hunk: Hunk, examination: Examination) -> Fix | None:
    """Bisect between the old and the new number."""
    edit = Edit(hunk, Source(change))
    if not (edit.only_numbers and len(edit.moves) == len(hunk.added) == 1 and (file := change.file(hunk.file))):
        return None
    name, good, bad = edit.moves[0]
    if good is None or not (with_value := _replacer(hunk, file, bad)):
        return None
    is_integer, passing = good.is_integer() and bad.is_integer(), list[str]()
    for _ in range(_BISECTIONS):
        text = f"{int((good + bad) // 2)}" if is_integer else f"{(good + bad) / 2:.3g}"
        if float(text) in (good, bad):
            break
        try:
            examination.try_on_seen(with_value(text))
            good, passing = float(text), [text, *passing]
        except Rejected:
            bad = float(text)
    for text in passing[:2]:
        with suppress(Rejected):
            if (patch := safe_patch(change, with_value(text))) and patch.diff:
                tested = examination.accept(with_value(text))
                return Fix("value", f"{name}={text} is the nearest value found: {tested}.", patch.diff)
    return None


def _replacer(hunk: Hunk, file: File, value: float) -> Callable[[str], Edits] | None:
    """A function that puts another number in place of this one, or None unless the line has it exactly once."""
    lines = file.content.decode(errors="surrogateescape").split("\n")
    line = lines[hunk.start - 1]
    places = [match for match in NUMBER.finditer(line) if float(match[0].replace("_", "")) == value]

    def with_value(text: str) -> Edits:
        changed = line[: places[0].start()] + text + line[places[0].end() :]
        content = "\n".join([*lines[: hunk.start - 1], changed, *lines[hunk.start :]])
        return {hunk.file: File(content.encode(errors="surrogateescape"), file.mode)}

    return with_value if len(places) == 1 else None
