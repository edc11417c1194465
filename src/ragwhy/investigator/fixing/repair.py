"""The steps of the graph's cycle for a fix: propose a patch, test it, and revise it."""

from typing import TYPE_CHECKING

from ragwhy.change.hunks import GitChange, Hunk
from ragwhy.change.patch import Edits
from ragwhy.core.errors import RagwhyError
from ragwhy.evidence import Cause
from ragwhy.investigator.fixing.examination import Examination, Rejected
from ragwhy.investigator.fixing.limits import Limits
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
    """The progress of the fix cycle."""

    def __init__(self, inquiry: Inquiry, causes: list[Cause], change: GitChange, team: "Team | None") -> None:
        proved = [cause for cause in causes if cause.proved_hunks]
        self._change, self._examination = change, Examination(inquiry.trials, proved, inquiry.current)
        self._guilty = sorted((part for part in inquiry.undone if isinstance(part, Hunk)), key=lambda hunk: hunk.number)
        self._proposal: tuple[Edits, str] | None = None
        self._writer, self.attempts_left = None, 0
        if team:
            from ragwhy.investigator.fixing.writer import PatchWriter

            settings = inquiry.trials.runner.settings
            limits = Limits(change, settings, team.case.comparison.questions, {hunk.file for hunk in self._guilty})
            self._writer, self.attempts_left = PatchWriter(team, change, limits), ATTEMPTS
            self._prompt = self._writer.task(proved, self._guilty, self._examination)

    async def propose(self) -> Update:
        self._proposal = None
        if not self._writer:
            return {}
        self.attempts_left -= 1
        try:
            self._proposal = await self._writer.write(self._prompt)
        except Exception as error:  # However the model fails, the user still gets the reversal.
            from ragwhy.llm.models import explain

            self.attempts_left = 0
            return Update(notices=[f"The model wrote no usable patch: {explain(error)}"])
        return {}

    def test(self) -> Update:
        """The fix, if the proposal is accepted. When the model has no attempt left, the nearest value is tried."""
        try:
            update = self._test_proposal(*self._proposal) if self._proposal else Update()
            return update if "fix" in update or self.attempts_left else update | self._search_value()
        except (OutOfBudget, RagwhyError) as error:
            self.attempts_left = 0
            return Update(notices=[f"No patch could be tested in full. {error}"])

    def _test_proposal(self, edits: Edits, keeps: str) -> Update:
        examination = self._examination
        try:
            if edits == self._change.undone(self._guilty):
                raise Rejected("That only undoes the change, which loses what it was for.")
            if not (diff := self._diff(edits)):
                raise Rejected("The patch would show a credential, or text that is not UTF-8.")
            examination.try_on_seen(edits)
            tested = examination.accept(edits)
        except Rejected as rejection:
            self._prompt = f"The patch was rejected. {rejection}\nWrite another, against the same files as before."
            why = str(rejection).partition(" Against the baseline")[0]
            return {} if self.attempts_left else {"notices": [f"None of the model's patches passed. The last: {why}"]}
        self.attempts_left, unseen = 0, len(examination.trials.sample.names) - len(examination.seen)
        summary = f"A model wrote it ({keeps}): {tested}. The model never saw {unseen} of those questions"
        return Update(fix=Fix("written", f"{summary}.", diff))

    def _search_value(self) -> Update:
        if len(self._guilty) == 1 and (nearest := nearest_value(self._change, self._guilty[0], self._examination)):
            edits, summary = nearest
            diff = self._diff(edits)
            return {"fix": Fix("value", summary, diff)} if diff else {}
        return {} if self._writer else {"notices": ["No nearer value passes. With --model, an agent writes a patch."]}

    def _diff(self, edits: Edits) -> str:
        patch = safe_patch(self._change, edits)
        return patch.diff if patch else ""
