"""Reads replies that are a model's messages, or an agent's record of its steps."""

from typing import Any

from ragwhy.core import conversation
from ragwhy.core.conversation import Message
from ragwhy.formats import passages


def latest_turn(fields: dict[str, Any]) -> list[Message]:
    """The messages that the pipeline added after the question."""
    if isinstance(fields.get("messages"), list):
        return conversation.since_question(conversation.within(fields["messages"]))
    candidates = [{"choices": fields.get("choices")}, *map(fields.get, ("answer", "response", "message"))]
    messages = filter(None, [conversation.read(fields), *conversation.within(candidates)])
    return [message for message in messages if message.role == "assistant"][:1]


def answer(turn: list[Message]) -> str | None:
    """The text of the final message. It is empty if the agent ended on a tool call or a tool's result."""
    if not turn:
        return None
    return turn[-1].text if turn[-1].role == "assistant" and not turn[-1].tool_calls else ""


def retrieved(fields: dict[str, Any], turn: list[Message]) -> list[Any] | None:
    """The results of an agent's searches, in order and without repeats. None if the reply is not an agent's."""
    if isinstance(steps := fields.get("intermediate_steps"), list):
        results = [step[1] for step in steps if isinstance(step, list) and len(step) == 2]
    elif turn and "messages" in fields:
        results = [result for message in turn for result in message.results]
    else:
        return None
    items = [item for result in results for item in passages.in_result(result)]
    by_text: dict[str | None, Any] = {}
    # If there are documents, a result in plain text comes from another tool or says that nothing matched.
    for item in [item for item in items if isinstance(item, dict)] or items:
        by_text.setdefault(passages.read(item).text, item)
    return list(by_text.values())
