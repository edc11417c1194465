"""A provider that fills in whatever output it is asked for, so that real evaluators can run against it."""

from tests.servers import completion


def obliging(request):
    if request.path.endswith("/embeddings"):
        data = [
            {"object": "embedding", "index": i, "embedding": [0.6, 0.8]} for i, _ in enumerate(request.body["input"])
        ]
        return {"object": "list", "model": "embedder", "data": data, "usage": {"prompt_tokens": 9, "total_tokens": 9}}
    schema = request.body["tools"][0]["function"]["parameters"]
    return completion(**_fill(schema, schema.get("$defs", {})))


def _fill(schema, definitions, name=""):
    if "$ref" in schema:
        return _fill(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    match schema["type"]:
        case "object":
            return {key: _fill(part, definitions, key) for key, part in schema["properties"].items()}
        case "array":
            return [_fill(schema["items"], definitions)]
        case "string":
            return "It holds."
    return {"grade": 3, "noncommittal": 0}.get(name, 1)
