"""What OpenInference, OpenTelemetry's GenAI, OpenLLMetry, Logfire and MLflow call each thing."""

MODEL, SEARCH, RERANK, TOOL, EMBEDDING, AGENT = "LLM", "RETRIEVER", "RERANKER", "TOOL", "EMBEDDING", "AGENT"
KINDS = {
    **dict.fromkeys(("llm", "chat", "chat_model", "completion", "text_completion", "generate_content"), MODEL),
    **dict.fromkeys(("retriever", "retrieval", "vector_db_retrieve"), SEARCH),
    **dict.fromkeys(("tool", "execute_tool"), TOOL),
    **dict.fromkeys(("embedding", "embeddings"), EMBEDDING),
    **dict.fromkeys(("agent", "invoke_agent"), AGENT),
    "reranker": RERANK,
}
ARGUMENTS = "a function's arguments"
RESULT_EVENTS = ("db.query.result", "db.search.result")  # A vector store's span has one for each hit.
IN_JSON = ("mlflow.", "traceloop.entity.input", "traceloop.entity.output")  # Here even a text is in quotes.

_RESULTS = ("gen_ai.tool.call.result", "tool_response", "final_result", "return", "response_data")
_USAGE = ("gen_ai.usage", "mlflow.chat.tokenUsage")
_KINDS = ("openinference.span.kind", "gen_ai.operation.name", "llm.request.type")
# The attributes that may hold each field, best first.
ATTRIBUTES = {
    "kind": (*_KINDS, "traceloop.span.kind", "mlflow.spanType"),
    "input": ("input.value", "traceloop.entity.input", "mlflow.spanInputs", "request_data"),
    "arguments": (ARGUMENTS,),
    "output": (*_RESULTS, "output.value", "traceloop.entity.output", "mlflow.spanOutputs"),
    "query": ("gen_ai.retrieval.query.text", "reranker.query"),
    "documents": ("reranker.output_documents", "retrieval.documents", "gen_ai.retrieval.documents", RESULT_EVENTS[0]),
    "candidates": ("reranker.input_documents",),
    "embedded": ("embedding.embeddings",),
    "instructions": ("gen_ai.system_instructions",),
    "prompt": ("llm.input_messages", "gen_ai.input.messages", "gen_ai.prompt", "llm.prompts"),
    "replies": ("llm.output_messages", "gen_ai.output.messages", "gen_ai.completion"),
    "finish": ("llm.finish_reason", "gen_ai.response.finish_reasons"),
    "requested_model": ("gen_ai.request.model", "mlflow.llm.model"),
    "model": ("gen_ai.response.model", "llm.model_name", "embedding.model_name", "reranker.model_name"),
    "parameters": ("llm.invocation_parameters", "embedding.invocation_parameters"),
    "tools": ("gen_ai.tool.definitions",),
    "tokens": ("llm.token_count.total", *(f"{usage}.total_tokens" for usage in _USAGE)),
    "tokens_in": (
        "llm.token_count.prompt",
        *(f"{usage}.input_tokens" for usage in _USAGE),
        "gen_ai.usage.prompt_tokens",
    ),
    "tokens_out": (
        "llm.token_count.completion",
        *(f"{usage}.output_tokens" for usage in _USAGE),
        "gen_ai.usage.completion_tokens",
    ),
    "cost": ("llm.cost.total", "operation.cost", "mlflow.llm.cost.total_cost"),
    "cost_in": ("llm.cost.prompt",),
    "cost_out": ("llm.cost.completion",),
}
