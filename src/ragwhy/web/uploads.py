"""Stores an uploaded file as a run, and reports how it was read."""

import re
import shlex
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct, structs
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request

from ragwhy import api, formats
from ragwhy.core.errors import InputError
from ragwhy.core.run import Run
from ragwhy.core.settings import resolve
from ragwhy.core.text import clip
from ragwhy.formats.columns import describe, unread_notice
from ragwhy.formats.source import UnknownPipeline, split_label
from ragwhy.storage.history import Entry, Store
from ragwhy.web.history import OFFLINE


class Upload(Struct):
    name: str
    data: bytes
    fields: dict[str, str]  # The form's `label`, `commit`, `map` and `pipeline`, where it has them.
    pipelines: list[str] = []  # The choices, if the file holds several.
    notices: list[str] = []  # What was read, and what was not.
    problem: str = ""  # Why nothing was stored.

    @staticmethod
    def recent(request: Request) -> "Upload | None":
        """The recent upload that the query names."""
        recent: dict[str, Upload] = dict(request.app.state.uploads.copy())
        return recent.get(request.query_params.get("upload", ""))

    @classmethod
    async def receive(cls, request: Request) -> "Upload":
        async with request.form(max_files=1, max_fields=8) as form:
            if not isinstance(file := form.get("file"), UploadFile) or not file.filename:
                raise HTTPException(400, "Send the run as the multipart field 'file'.")
            fields = {name: value for name, value in form.items() if isinstance(value, str)}
            return cls(clip(file.filename, 200), await file.read(), fields)

    def record(self, store: Store) -> Entry:
        """Store the run, unless it is stored already."""
        run = self._read()
        unread = unread_notice(run.unread, run.columns) if run.unread else ""
        try:
            scored = api.evaluate(run, **OFFLINE) if run.rows else run
        except InputError as error:  # The advice to use --run is removed, since the server never runs the app.
            raise InputError(f"{re.sub(r' [^.]* --run.*', '', str(error))} {unread}".strip()) from None
        # The server's own commit and pipeline settings say nothing about a run that was made elsewhere.
        names = {name: clip(self.fields.get(name, ""), 200) or getattr(run, name) for name in ("label", "commit")}
        number, is_new = store.add_once(structs.replace(scored, settings=run.settings, **names))
        entry = store.require(str(number))
        scores = dict.fromkeys(name for row in run.rows for name in row.scores)
        notices = [
            f"{'Stored' if is_new else 'Already stored'} as {entry.title}.",
            describe(run) if run.columns else "",
            "" if run.rows else f"It holds only means: {', '.join(run.means)}.",
            f"Scores: {', '.join(scores)}." if scores else "",
        ]
        self.notices = list(filter(None, [*notices, unread]))
        return entry

    def _read(self) -> Run:
        try:
            columns = resolve({"map": [w for w in shlex.split(self.fields.get("map", "")) if w != "--map"]}).map
        except ValueError as error:
            raise InputError(f"--map: {error}") from None
        selector = f"#{self.fields['pipeline']}" if self.fields.get("pipeline") else ""
        suffix = re.search(r"(\.[A-Za-z]{1,8}){0,2}\Z", self.name)  # This is all of the name that reaches the disk.
        with TemporaryDirectory() as folder:
            path = Path(folder, f"upload{suffix[0] if suffix else ''}")
            path.write_bytes(self.data)
            if split_label(f"{path}{selector}")[0] != str(path):  # On Windows, a label with ".." could name any file.
                raise InputError("No pipeline has this name.")
            try:
                return structs.replace(formats.load(f"{path}{selector}", columns), source=self.name + selector)
            except UnknownPipeline as error:
                self.pipelines = error.labels
                raise InputError(f"Choose a pipeline of {self.name}: {clip(', '.join(error.labels), 500)}.") from None
            except InputError as error:
                raise InputError(str(error).replace(str(path), self.name)) from None
