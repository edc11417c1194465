"""What a model's patch may not do, since it would then pass the test without mending the app."""

import re
from pathlib import Path, PurePosixPath

from ragwhy.change.hunks import GitChange
from ragwhy.change.roles import role_of
from ragwhy.core.run import Row
from ragwhy.core.settings import Settings
from ragwhy.core.text import words

_MIN_WORDS = 3  # A shorter question or reference can occur in honest code too.
_CONFIG_OR_CI = re.compile(r"(?i)(?:^|/)(?:\.[^/]*|ragwhy\.toml|jenkinsfile|[^/]*pipelines\.ya?ml)(?:/|$)")
_EVALUATION = re.compile(r"(?i)(?:^|[/_.-])eval(?:s|uat[a-z]*)?[/_.-]")


class Limits:
    def __init__(self, change: GitChange, settings: Settings, golden: list[Row], guilty: set[str]) -> None:
        self._change, self._guilty = change, guilty
        self._questions = _phrases([row.question for row in golden])
        self._references = _phrases([text for row in golden for text in (row.reference or "", *row.other_references)])
        self._golden_file = Path(settings.golden).resolve() if settings.golden else None
        self._command_words = set(re.findall(r"[\w-]+", f"{settings.run or ''} {settings.check or ''}"))

    def is_golden(self, path: str) -> bool:
        """The agent may not read such a file, so that some questions stay unseen."""
        if role_of(path) == "golden" or self._change.root / path == self._golden_file:
            return True
        text = _normalised(self._change.text(path) or "")
        return 2 * sum(question in text for question in self._questions) > len(self._questions)

    def objection(self, path: str, before: str, after: str) -> str | None:
        is_harness = PurePosixPath(path).stem in self._command_words and path not in self._guilty
        if role_of(path) in ("tests", "tooling", "pins") or _CONFIG_OR_CI.search(path):
            return f"{path} may not be edited: tests, CI, packages and ragwhy's config stay as they are."
        if is_harness or _EVALUATION.search(path) or self.is_golden(path):
            return f"{path} may not be edited: it is part of the evaluation."
        old, new = _normalised(before), _normalised(after)
        if any(text in new and text not in old for text in (*self._questions, *self._references)):
            return f"{path} would hold a golden question or reference."
        for file in self._change.files():
            name = PurePosixPath(file).name
            if after.count(name) > before.count(name) and self.is_golden(file):
                return f"{path} would name the golden set."
        return None


def _normalised(text: str) -> str:
    return f" {' '.join(words(text))} "


def _phrases(texts: list[str]) -> set[str]:
    return {plain for plain in map(_normalised, texts) if len(plain.split()) >= _MIN_WORDS}
