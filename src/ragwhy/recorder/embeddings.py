"""Splits a batch of embeddings into one recording for each text, and joins recordings into a reply."""

from typing import Any

import jmespath
import msgspec

from ragwhy.recorder.apis import Api


class _Entry(msgspec.Struct):
    fields: dict[str, bytes]  # The fields of this text's entry, as raw JSON since a vector is slow to parse.
    rest: dict[str, Any]  # The reply's other fields, such as the model.
    tokens: float


def texts_of(api: Api, request: dict[str, Any]) -> list[Any]:
    """The texts to embed. A request may hold one text in place of a list, and token numbers in place of a text."""
    # With Jina's late chunking, each vector depends on the whole batch.
    texts = request.get(api.batch[0]) if api.batch and not request.get("late_chunking") else None
    if isinstance(texts, list) and not (texts and isinstance(texts[0], int)):
        return texts
    return [texts] if texts else []


def split(api: Api, texts: list[Any], reply: bytes) -> tuple[list[bytes], bytes]:
    """The recordings, and the reply without its vectors. Raises ValueError unless it has one for each text."""
    assert api.batch
    fields = msgspec.json.decode(reply, type=dict[str, msgspec.Raw])
    raw_entries = fields.pop(api.batch[1], b"[]")
    if api.batch[1] == "data":  # OpenAI numbers its entries, and does not promise their order.
        entries = msgspec.json.decode(raw_entries, type=list[dict[str, msgspec.Raw]])
        entries.sort(key=lambda entry: bytes(entry.get("index", b"0")).zfill(9))
    else:
        entries = [{"vector": vector} for vector in msgspec.json.decode(raw_entries, type=list[msgspec.Raw])]
    rest = {name: msgspec.json.decode(value) for name, value in fields.items()}
    sizes = [len(str(text)) for text in texts]
    per_character = (jmespath.search(api.reply, rest).get("input") or 0) / (sum(sizes) or 1)
    recordings = (
        _Entry({name: bytes(value) for name, value in entry.items()}, rest, size * per_character)
        for entry, size in zip(entries, sizes, strict=True)
    )
    return list(map(msgspec.msgpack.encode, recordings)), msgspec.json.encode(rest)


def join(api: Api, recordings: list[bytes]) -> tuple[bytes, bytes]:
    """Build a batch reply from the recording of each text. Return it both with and without its vectors."""
    assert api.batch
    entries = [msgspec.msgpack.decode(recording, type=_Entry) for recording in recordings]
    written = [{name: msgspec.Raw(value) for name, value in entry.fields.items()} for entry in entries]
    vectors = [{**each, "index": n} if api.batch[1] == "data" else each["vector"] for n, each in enumerate(written)]
    rest, tokens = entries[0].rest, round(sum(entry.tokens for entry in entries))
    for holder in (rest, rest.get("usage") or {}):
        holder.update(dict.fromkeys(holder.keys() & {"prompt_tokens", "total_tokens", "prompt_eval_count"}, tokens))
    return msgspec.json.encode(rest | {api.batch[1]: vectors}), msgspec.json.encode(rest)
