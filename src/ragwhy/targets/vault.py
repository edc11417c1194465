"""The secrets of one run: read from the environment, and kept out of whatever comes back."""

import json
import os
import re
from typing import Any
from urllib.parse import quote

from ragwhy.errors import SettingsError
from ragwhy.secrets import SECRET_NAME, redact
from ragwhy.text import squash

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_LONGEST_MESSAGE = 500
# A very short value is also an ordinary word, and blanking words in a reply would change its scores.
_SHORTEST_IN_MESSAGE, _SHORTEST_IN_REPLY = 4, 6


class Vault:
    def __init__(self) -> None:
        self._secrets: list[str] = []

    def keep(self, secret: str) -> str:
        spellings = {secret, secret.strip(), quote(secret, safe=""), json.dumps(secret)[1:-1], repr(secret)[1:-1]}
        self._secrets = sorted({*self._secrets, *spellings}, key=len, reverse=True)
        return secret

    def resolve(self, value: Any, name: str = "") -> Any:
        """The value, with each `env:NAME` in it replaced by that variable."""
        if isinstance(value, dict):
            return {key: self.resolve(item, str(key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self.resolve(item, name) for item in value]
        if not isinstance(value, str):
            return value
        if value.startswith("env:"):
            return self._variable(value.removeprefix("env:"))
        return self.keep(value) if SECRET_NAME.search(name) else value

    def expand(self, text: str) -> str:
        """Like `resolve`, and also for each ${NAME} within the text."""
        if text.startswith("env:"):
            return str(self.resolve(text))
        return _VARIABLE.sub(lambda found: self._variable(found[1]), text)

    def scrub(self, text: str, shortest: int = _SHORTEST_IN_REPLY) -> str:
        for secret in self._secrets:
            if len(secret) >= shortest:
                text = text.replace(secret, "***")
        return text

    def message(self, error: Exception) -> str:
        # Clipped last, since half a secret would no longer be recognised.
        text = squash(redact(self.scrub(str(error), _SHORTEST_IN_MESSAGE))).encode(errors="replace").decode()
        return text if len(text) <= _LONGEST_MESSAGE else f"{text[:_LONGEST_MESSAGE]}…"

    def _variable(self, name: str) -> str:
        if not (value := os.environ.get(name)):
            raise SettingsError(f"The environment variable {name} is empty or not set.")
        return self.keep(value)
