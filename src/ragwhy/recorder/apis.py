"""The providers' APIs: their paths, and where their requests and replies keep each field of a Call."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import jmespath

from ragwhy.core.run import Call, CallKind, finish_reason


class Api(NamedTuple):
    """`reply` is a JMESPath that is applied to a whole reply, or to each event of a stream."""

    kind: CallKind
    path: str
    reply: str
    batch: tuple[str, str] | None = None  # The request's list of texts, and the reply's list with an entry for each.


_OPENAI_USAGE = "input: usage.prompt_tokens, output: usage.completion_tokens"
_APIS = [
    Api(
        "chat",
        r"/completions$",
        f"""{{text: choices[0].[message.content, message.refusal, delta.content, text], model: model, {_OPENAI_USAGE},
        tools: choices[0].[message, delta][].tool_calls[].function.[name, arguments],
        finish: choices[0].finish_reason || (choices[0].message && 'stop')}}""",
    ),
    Api(
        "chat",
        r"/responses$",
        """(response || @).{text: output[?type == 'message'][].content[].[text, refusal][], model: model,
        tools: output[?type == 'function_call'].[name, arguments], input: usage.input_tokens,
        output: usage.output_tokens, finish: incomplete_details.reason || (status == 'completed' && 'stop')}""",
    ),
    Api(
        "chat",
        r"(?<!/threads)(?:^|/v1)/messages$",
        """{text: [content[].text, delta.text][], model: model || message.model,
        tools: [content[?type == 'tool_use'].[name, input], [[content_block.name, delta.partial_json]]][],
        input: sum((usage || message.usage || `{}`).[input_tokens, cache_creation_input_tokens,
            cache_read_input_tokens][?@]),
        output: usage.output_tokens, finish: stop_reason || delta.stop_reason}""",
    ),
    Api(
        "chat",
        r":(?:streamG|g)enerateContent$",
        """{text: candidates[0].content.parts[?!thought].text, model: modelVersion,
        tools: candidates[0].content.parts[].functionCall.[name, args], input: usageMetadata.promptTokenCount,
        output: sum((usageMetadata || `{}`).[candidatesTokenCount, thoughtsTokenCount][?@]),
        finish: candidates[0].finishReason || promptFeedback.blockReason}""",
    ),
    Api(
        "chat",
        r"/api/(?:chat|generate)$",
        """{text: [message.content, response], model: model, tools: message.tool_calls[].function.[name, arguments],
        input: prompt_eval_count, output: eval_count, finish: done_reason || (done && 'stop')}""",
    ),
    Api("embedding", r"/api/embed$", "{model: model, input: prompt_eval_count}", ("input", "embeddings")),
    Api("embedding", r"/api/embeddings$|:embedContent$", "{model: model}"),
    Api("embedding", r"/embeddings$", "{model: model, input: usage.prompt_tokens}", ("input", "data")),
    Api("embedding", r":batchEmbedContents$", "{model: model}", ("requests", "embeddings")),
    Api("rerank", r"/rerank$", "{text: [to_string(results[].index)]}"),
]
_INSTRUCTIONS = ("system", "instructions", "systemInstruction", "system_instruction")
_PROMPT = ("messages", "contents", "input", "prompt", "content", "requests", "documents", "query")
_NO_PARAMETER = (*_INSTRUCTIONS, *_PROMPT, "model", "stream", "stream_options", "encoding_format")
# Requests with these fields or tools depend on data stored at the provider, which the change may have altered.
_HELD_BY_PROVIDER = {"conversation", "data_sources", "file_search", "fileSearch", "mcp", "mcp_servers"}
_NO_TEXT = re.compile(r"(?i)(?:^|_)(?:id|type|role|status|model)$|signature|encrypted|cache_control|image|data|audio")
_MODEL_IN_PATH = re.compile(r"/(?:models|deployments)/([^/:]+)")


def api_for(path: str) -> Api | None:
    return next((api for api in _APIS if re.search(api.path, path)), None)


def can_replay(request: dict[str, Any]) -> bool:
    """False if the reply depends on state at the provider, such as a hosted index, conversation or prompt."""
    names = {name for name, value in request.items() if value}
    for tool in tools if isinstance(tools := request.get("tools"), list) else ():
        names |= {*tool, str(tool.get("type"))} if isinstance(tool, dict) else set()
    return names.isdisjoint(_HELD_BY_PROVIDER) and not isinstance(request.get("prompt"), dict)


def read_request(api: Api, path: str, request: dict[str, Any]) -> Call:
    named = _MODEL_IN_PATH.search(path)  # Azure takes the model from the path, and ignores the one in the body.
    call = Call(kind=api.kind, model=named[1] if named else str(request.get("model") or ""))
    for name, value in request.items():
        if name in ("generationConfig", "options") and isinstance(value, dict):
            call.parameters |= value
        elif name not in _NO_PARAMETER:
            call.parameters[name] = value
    instructions, prompt = [text for name in _INSTRUCTIONS for text in _texts(request.get(name))], []
    for part in (request[name] for name in _PROMPT if name in request):
        for message in part if isinstance(part, list) else [part]:
            role = message.get("role") if isinstance(message, dict) else None
            text = "\n".join(_texts(message))
            if role in ("system", "developer"):
                instructions.append(text)
            elif text:
                prompt.append(f"{role}: {text}" if role else text)
    call.instructions, call.prompt = "\n\n".join(instructions), "\n\n".join(prompt)
    return call


def read_reply(api: Api, call: Call, reply: bytes, status: int = 200) -> Call:
    """Fill in the rest of the call. A reply that is an error, or a stream that broke off, gives it an `error`."""
    events = _events(reply)
    for event in events:
        with suppress(TypeError, ValueError):  # A gateway may give a field another type.
            _add(call, jmespath.search(api.reply, event) or {})
        if failure := event.get("error") or (event.get("type") in ("error", "response.failed") and event):
            call.error = str(jmespath.search("response.error.message || message || @", failure))
    call.tool_calls = list(map(_plain_tool_call, call.tool_calls))
    if call.tool_calls and call.finish == "stop":
        call.finish = "tool_calls"
    has_ended = api.kind != "chat" or call.finish or reply.rstrip().endswith(b"[DONE]")
    if status != 200:
        call.error = f"HTTP {status}: {call.error or ''}".removesuffix(": ")
    elif not (events and has_ended) or call.finish == "error":
        call.error = call.error or "the reply is not complete"
    return call


def _plain_tool_call(text: str) -> str:
    """Normalise the JSON of the arguments, which models space and escape in many ways."""
    name, _, arguments = text.partition(" ")
    with suppress(ValueError):
        arguments = json.dumps(json.loads(arguments or "{}"), ensure_ascii=False)
    return f"{name} {arguments}"


def _add(call: Call, fields: dict[str, Any]) -> None:
    call.reply += "".join(text for text in fields.get("text") or () if isinstance(text, str))
    for name, arguments in filter(None, fields.get("tools") or ()):
        if name:
            call.tool_calls.append(f"{name} ")
        if arguments and call.tool_calls:  # A stream gives the name once, and then the arguments in pieces.
            call.tool_calls[-1] += arguments if isinstance(arguments, str) else json.dumps(arguments)
    if finish := fields.get("finish"):
        call.finish = finish_reason(str(finish))
    call.replied_model = fields.get("model") or call.replied_model
    call.input_tokens = fields.get("input") or call.input_tokens
    call.output_tokens = fields.get("output") or call.output_tokens


def _events(reply: bytes) -> list[dict[str, Any]]:
    """The objects of a JSON reply, of JSON lines, or of server-sent events."""
    try:
        whole = json.loads(reply)
        values = whole if isinstance(whole, list) else [whole]
    except ValueError:
        values = []
        for line in reply.splitlines():
            with suppress(ValueError):
                values.append(json.loads(line.removeprefix(b"data:")))
    return [value for value in values if isinstance(value, dict)]


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        yield from (text for item in value for text in _texts(item))
    elif isinstance(value, dict):
        yield from (text for name, item in value.items() if not _NO_TEXT.search(name) for text in _texts(item))
