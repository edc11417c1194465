"""Makes the patches that users get. A patch cannot be masked, so it must hold no credential."""

import re
from typing import NamedTuple

from ragwhy.change.hunks import GitChange
from ragwhy.change.patch import Edits, patch_between
from ragwhy.core.secrets import public


class SafePatch(NamedTuple):
    content: bytes
    has_context: bool  # Without context lines, `git apply` needs --unidiff-zero.

    @property
    def diff(self) -> str:
        """The patch as text that a plain `git apply` takes. It is empty if there is no such text."""
        text = self.content.decode(errors="replace")
        return text if self.has_context and text.encode() == self.content else ""


def safe_patch(change: GitChange, edits: Edits) -> SafePatch | None:
    """A patch against the head, with less context if a credential is nearby. None if an edited line holds one."""
    for context in (3, 1, 0):
        content = patch_between({path: change.file(path) for path in edits}, edits, context)
        # Git ends a hunk's header with an earlier line of the file, which may be the one with the credential.
        content = re.sub(rb"(?m)^(@@ [-+,\d ]+ @@).*", rb"\1", content)
        if public(text := content.decode(errors="replace")) == text:
            return SafePatch(content, context > 0)
    return None
