"""Decides which recorded reply a request gets, and keeps the calls of the current run."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

from ragwhy.core.run import Call, Spending
from ragwhy.recorder.store import Recording, Store

# Headers that differ from call to call, or say nothing of what is asked. All others are part of the request, so that
# a wrong key or a gateway's other route is never hidden by a recording.
_IGNORED_HEADERS = re.compile(
    r"host|connection|content-length|accept.*|user-agent|cookie|date|baggage|.*trace.*|.*request-id|.*session.*"
    r"|.*idempotency.*|x-(?:stainless|fern|goog-api-client|server-timeout|datadog|ms-useragent).*"
)
_SHORT_LIVED = re.compile(r"Bearer (?:eyJ|ya29\.)")  # These tokens are new in each process.


class Tape:
    """The recorded replies and the current run's calls.

    A draw is a numbered set of replies. Runs with the same draw get the same replies, and a new draw samples the models
    again. Only draw 0 is saved to disk.
    """

    def __init__(self, path: Path | None, replays: bool) -> None:
        self.replays, self.spent = replays, Spending()
        self.replaced: dict[str, str] = {}  # Each model whose recordings were dropped, and the one that answers now.
        self.copy_path = ""  # It differs in each command, so it is left out when requests are compared.
        self.paid: list[Call] = []
        self._saved, self._temporary = Store(path), Store(None)
        self.begin(0)

    def begin(self, draw: int) -> None:
        self.draw, self.calls, self.replayed = draw, list[Call](), 0
        self.failed: set[str] = set()  # The requests that never got a reply.
        self._turns = defaultdict[str, set[int]](set)

    def close(self) -> None:
        self._saved.close()
        self._temporary.close()

    def key(self, url: str, headers: Mapping[str, str], body: Any) -> str:
        sent = {name.lower(): value for name, value in headers.items() if not _SHORT_LIVED.match(value)}
        relevant = {name: value for name, value in sent.items() if not _IGNORED_HEADERS.fullmatch(name)}
        # The body keeps its order, since a model fills in a schema's fields in the order given.
        text = json.dumps([url, sorted(relevant.items()), body])
        return hashlib.sha256(text.replace(json.dumps(self.copy_path)[1:-1], "").encode()).hexdigest()

    def take_turn(self, request: str) -> int:
        """Number a request's repeats within a run, so that an app that samples several answers gets each one."""
        self._turns[request].add(turn := next(n for n in count() if n not in self._turns[request]))
        return turn

    def release_turn(self, request: str, turn: int) -> None:
        """Free the number of a failed call, so that its retry gets the same one."""
        self._turns[request].discard(turn)

    def get(self, key: str, draw: int) -> Recording | None:
        if not self.replays:
            return None
        return self._temporary.get(f"{key} {draw}") or (None if draw else self._saved.get(key))

    def put(self, alias: str, call: Call, recordings: dict[str, Recording], draw: int, private: bool) -> None:
        """Record replies. `alias` is the address and model that were asked, and `private` ones are never saved."""
        alias = hashlib.sha256(alias.encode()).hexdigest()  # An address may hold a key.
        for store in (self._saved, self._temporary) if call.replied_model else ():
            if before := store.note_model(alias, call.replied_model):
                self.replaced[before] = call.replied_model
        # A reply that names this command's copy would be wrong in the next command.
        if draw or private or (self.copy_path and self.copy_path in " ".join([call.reply, *call.tool_calls])):
            self._temporary.put(alias, {f"{key} {draw}": recording for key, recording in recordings.items()})
        else:
            self._saved.put(alias, recordings)

    def count(self, call: Call, paid: int, replayed: int) -> None:
        """Add to the totals of paid and replayed calls. For embeddings, count each text and not each request."""
        self.replayed += replayed
        if call.kind == "embedding":
            self.spent.paid_texts += paid
            self.spent.replayed_texts += replayed
        else:
            self.spent.paid_calls += paid
            self.spent.replayed_calls += replayed
        if paid:
            model = call.replied_model or call.model
            self.paid.append(Call(call.kind, model, input_tokens=call.input_tokens, output_tokens=call.output_tokens))


def cost_of(calls: list[Call]) -> float | None:
    """In US dollars at list prices, or None if a model's price is not known."""
    if not calls:
        return 0.0
    from genai_prices import Usage, calc_price

    def mean_price(model: str, group: list[Call]) -> float:
        """The price of the group's average call. Long requests cost more per token, so a sum would be overpriced."""
        inputs, outputs = sum(c.input_tokens or 0 for c in group), sum(c.output_tokens or 0 for c in group)
        usage = Usage(input_tokens=inputs // len(group), output_tokens=outputs // len(group))
        return float(calc_price(usage, model).total_price)

    by_model = defaultdict[str, list[Call]](list)
    for call in calls:
        by_model[call.replied_model or call.model].append(call)
    try:
        return sum(len(group) * mean_price(model, group) for model, group in by_model.items())
    except LookupError:
        return None
