"""A pipeline that is a command: it writes a run to {out}, and may read the questions from {questions}."""

import os
import re
import shlex
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from ragwhy import formats
from ragwhy.core.errors import InputError, SettingsError
from ragwhy.core.files import to_json
from ragwhy.core.run import Row, Run
from ragwhy.core.secrets import redact
from ragwhy.core.settings import Settings
from ragwhy.targets.process import Crashed, Place
from ragwhy.targets.replies import Reply
from ragwhy.targets.rows import unanswered

_OPTIONAL_QUESTIONS = re.compile(r"""(\{out\}\S*)\s+["']?\{questions\}["']?$""")
_QUOTED_OR_PLACEHOLDER = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|(?P<bare>\{(?:out|questions)\})""", re.DOTALL)


class Command:
    def __init__(self, text: str, settings: Settings, place: Place) -> None:
        self.name, self._text, self._settings, self._place = redact(text), text.strip(), settings, place
        if "{out}" not in text:
            raise SettingsError('--run needs {out}, the file to write the run to: --run "python eval.py {out}".')

    def ask(self, questions: Sequence[Row], keep: Callable[[Reply], object]) -> Run:
        """Pass every row that the command writes to `keep`, even extra ones. Return the run without its rows."""
        text = self._text if questions else _OPTIONAL_QUESTIONS.sub(r"\1", self._text)
        if not questions and "{questions}" in text:
            raise SettingsError(f"`{self.name}` needs questions to answer: pass --golden FILE.")
        with tempfile.TemporaryDirectory(dir=self._place.scratch) as folder:
            # {out} has no suffix, so that its content decides the format. The command may add one.
            out, questions_file = Path(folder, "run"), Path(folder, "questions.jsonl")
            questions_file.write_bytes(b"".join(to_json(unanswered(row)) + b"\n" for row in questions))

            def fill(part: re.Match[str]) -> str:
                filled = part[0].replace("{out}", str(out)).replace("{questions}", str(questions_file))
                return filled if not part["bare"] else f'"{filled}"' if os.name == "nt" else shlex.quote(filled)

            command = _QUOTED_OR_PLACEHOLDER.sub(fill, self._place.rewrite_paths(text))
            try:
                self._place.execute(command, self.name, self._settings.run_timeout)
            except BaseException:
                with suppress(Crashed):  # A command that writes row by row has answered some questions already.
                    self._read(out, questions, keep)
                raise
            return self._read(out, questions, keep)

    def _read(self, out: Path, asked: Sequence[Row], keep: Callable[[Reply], object]) -> Run:
        written = min(out.parent.glob(f"{out.name}*"), default=None)
        if written is None:
            raise Crashed(f"`{self.name}` wrote nothing to {{out}}.")
        try:
            run = formats.load(written, self._settings.map, strict=False)
        except InputError as error:
            raise Crashed(f"`{self.name}` wrote no readable run. {str(error).replace(str(out), '{out}')}") from None
        # If the rows match the questions in order but have no inputs, copy the inputs from the questions.
        in_order = [row.question for row in run.rows] == [row.question for row in asked]
        if in_order and not any(row.inputs for row in run.rows):
            for row, question in zip(run.rows, asked, strict=True):
                row.inputs = question.inputs
        for row in run.rows:
            keep(Reply(row, models=run.surroundings.models if run.surroundings else []))
        return structs.replace(run, rows=[], source=self.name, sha256="")
