"""Looks for a fix: first a model's patch, which it may revise, and then a nearer value for a changed number."""

import asyncio
from typing import TYPE_CHECKING

from ragwhy.change.hunks import GitChange, Hunk
from ragwhy.change.patch import Edits
from ragwhy.core.errors import RagwhyError
from ragwhy.core.tracing import step
from ragwhy.evidence import Cause
from ragwhy.investigator.fixing.examination import Examination, Rejected
from ragwhy.investigator.fixing.patches import safe_patch
from ragwhy.investigator.fixing.values import nearest_value
from ragwhy.investigator.replay.inquiry import Inquiry
from ragwhy.investigator.replay.trials import OutOfBudget
from ragwhy.investigator.results import Fix
from ragwhy.investigator.state import Update

if TYPE_CHECKING:
    from ragwhy.investigator.agents import Team

ATTEMPTS = 3


class Repair:
    def __init__(self, inquiry: Inquiry, proved: list[Cause], change: GitChange) -> None:
        self._change, self._proved = change, proved
        self._examination = Examination(inquiry.trials, proved, inquiry.current)
        self._guilty = sorted((part for part in inquiry.undone if isinstance(part, Hunk)), key=lambda hunk: hunk.number)
        self._notices: list[str] = []

    async def run(self, team: "Team | None") -> Update:
        try:
            fix = await self._written_fix(team) if team else None
            if not fix and len(self._guilty) == 1:
                with step("test fix", "node") as this:
                    fix = await asyncio.to_thread(nearest_value, self._change, self._guilty[0], self._examination)
                    this.content["summary"] = "a patch was accepted" if fix else "no patch was accepted"
        except (OutOfBudget, RagwhyError) as error:
            return Update(notices=[*self._notices, f"No patch could be tested in full. {error}"])
        if not (fix or team):
            self._notices.append("Without a model, --fix only tries nearer numbers, and none passed. Add --model.")
        return Update(fix=fix, notices=self._notices)

    async def _written_fix(self, team: "Team") -> Fix | None:
        from ragwhy.investigator.fixing.writer import PatchWriter
        from ragwhy.llm.models import explain

        writer = PatchWriter(team, self._change, self._guilty)
        prompt = writer.task(self._proved, self._examination)
        for _ in range(ATTEMPTS):
            try:
                with step("write fix", "node"):
                    edits, keeps = await writer.write(prompt)
            except Exception as error:  # However the model fails, the user still gets the reversal.
                self._notices.append(f"The model wrote no usable patch: {explain(error)}")
                return None
            with step("test fix", "node") as this:
                try:
                    fix = await asyncio.to_thread(self._test, edits, keeps)
                except Rejected as rejection:
                    this.content["summary"], why = "no patch was accepted", str(rejection)
                else:
                    this.content["summary"] = "a patch was accepted"
                    return fix
            prompt = f"The patch was rejected. {why}\nWrite another, against the same files as before."
        self._notices.append(f"None of the model's patches passed. The last: {why.split(' Against the baseline')[0]}")
        return None

    def _test(self, edits: Edits, keeps: str) -> Fix:
        examination = self._examination
        if edits == self._change.undone(self._guilty):
            raise Rejected("That only undoes the change, which loses what it was for.")
        if not ((patch := safe_patch(self._change, edits)) and patch.diff):
            raise Rejected("The patch would show a credential, or text that is not UTF-8.")
        examination.try_on_seen(edits)
        tested, unseen = examination.accept(edits), len(examination.trials.sample.names) - len(examination.seen)
        summary = f"A model wrote it ({keeps}): {tested}. The model never saw {unseen} of those questions."
        return Fix("written", summary, patch.diff)
