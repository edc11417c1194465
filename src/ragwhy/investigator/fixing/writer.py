"""The agent that writes a patch, and revises it when the test rejects it."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from pydantic import BaseModel, Field
from pydantic_ai import ModelMessage, ModelRetry

from ragwhy.change.hunks import GitChange, Hunk
from ragwhy.change.patch import Edits, File
from ragwhy.change.repository import git
from ragwhy.core.secrets import public
from ragwhy.core.text import clip
from ragwhy.core.tracing import step
from ragwhy.evidence import Cause
from ragwhy.investigator.agents import Team
from ragwhy.investigator.fixing.examination import Examination
from ragwhy.investigator.fixing.limits import Limits
from ragwhy.investigator.tools import ChangeReader
from ragwhy.llm.toolset import Tool

_FILES_NAMED, _FILES_SHOWN = 80, 3
_PLAIN_FILE = 0o100644


class Replacement(BaseModel):
    file: str = Field(description="Its path from the repository's root")
    old: str = Field(description="Text that the file has exactly once; empty to create the file")
    new: str


class Patch(BaseModel):
    """Submit a patch to the head. It is tested, and you are told if it fails."""

    keeps: str = Field(description="What the author wanted and the patch keeps, in a few words: 'still skips drafts'")
    replacements: list[Replacement] = Field(min_length=1)


class PatchWriter:
    def __init__(self, team: Team, change: GitChange, guilty: Sequence[Hunk]) -> None:
        self._team, self._change, self._guilty, self._reader = team, change, guilty, ChangeReader(change)
        self._limits = Limits(change, team.settings, team.case.comparison.questions, {hunk.file for hunk in guilty})
        self._history: list[ModelMessage] = []

    def read_file(self, path: str, first_line: int = 1) -> str:
        """One of the repository's files as the head has it, from this line on."""
        if self._limits.is_golden(path):
            raise ModelRetry("That file holds the golden set, which you may not read.")
        return self._reader.read_file(path, first_line)

    def search_code(self, text: str) -> str:
        """The lines of the repository that hold this text."""
        lines = self._reader.search_code(text).split("\n")
        return "\n".join(line for line in lines if not self._limits.is_golden(line.partition(":")[0])) or "Nothing."

    def task(self, causes: Sequence[Cause], examination: Examination) -> str:
        change, guilty = self._change, self._guilty
        commits = [hunk.commit for hunk in guilty if hunk.commit]
        revisions = ["--no-walk", *commits] if commits else ["-20", f"{change.base}..{change.head or 'HEAD'}"]
        messages = git(change.root, "log", "--format=%B", *revisions, "--").decode(errors="replace")
        files = [path for path in dict.fromkeys(hunk.file for hunk in guilty) if change.text(path)]
        shown = [path for path in files if not self._limits.is_golden(path)][:_FILES_SHOWN]
        parts = [
            *(f"Harm ({cause.kind}): {cause.summary}" for cause in causes),
            f"Some hurt questions:\n{examination.rows(examination.trials.recorded, examination.seen)}",
            f"The author's commit messages:\n{public(messages)[:4000] or '(none)'}",
            "Undoing these hunks was proved to cure it:",
            *(self._reader.hunk(hunk.number) for hunk in guilty[:10] if not self._limits.is_golden(hunk.file)),
            *(f"{path} as it is now:\n{self._reader.read_file(path)}" for path in shown),
            f"Files: {', '.join(sorted(change.files(), key=lambda path: path.count('/'))[:_FILES_NAMED])}",
        ]
        return "\n\n".join(parts)

    async def write(self, prompt: str) -> tuple[Edits, str]:
        """The patched files, and what they keep of the author's intent. Each call continues the same conversation."""
        self._team.budget.restart_clock()  # The time that the app took to run must not count against the agent.
        with step("fixer", "agent", model=self._team.model_name) as this:
            tools: list[Tool] = [self.read_file, self.search_code]
            result = await self._team.run("fixer", Patch, self._checked, prompt, tools, self._history)
            this.content["output"] = result.output.model_dump()
        self._history = result.all_messages()
        return self._edits(result.output), clip(result.output.keeps, 160).rstrip(".")

    def _checked(self, patch: Patch) -> Patch:
        self._edits(patch)
        return patch

    def _edits(self, patch: Patch) -> Edits:
        texts: dict[str, str] = {}
        for replacement in patch.replacements:
            text = texts[replacement.file] if replacement.file in texts else self._text(replacement.file)
            old, new = (
                part.replace("\n", "\r\n") if "\r\n" in text else part for part in (replacement.old, replacement.new)
            )
            if text.count(old) != 1:
                raise ModelRetry(f"`old` occurs {text.count(old)} times in {replacement.file}, and must occur once.")
            texts[replacement.file] = text.replace(old, new)
        for path, text in texts.items():
            if objection := self._limits.objection(path, self._text(path), text):
                raise ModelRetry(objection)
        modes = {path: file.mode for path in texts if (file := self._change.file(path))}
        return {path: File(text.encode(), modes.get(path, _PLAIN_FILE)) for path, text in texts.items()}

    def _text(self, path: str) -> str:
        """A new file's text is empty."""
        text, file, location = self._change.text(path), self._change.file(path), self._change.root / path
        if file and text is not None and text.encode() == file.content:
            return text
        is_inside = location.resolve() == location and location.is_relative_to(self._change.root)
        if file or location.exists() or not is_inside or PurePosixPath(path).as_posix() != path:
            raise ModelRetry(f"{path} is neither a text file that git tracks nor a new file in the repository.")
        return ""
