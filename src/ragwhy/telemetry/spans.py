"""Turns a command's steps into spans, and its scores into gauges and events."""

import os
from importlib.metadata import version
from pathlib import Path
from typing import Any

import logfire
from opentelemetry import propagate
from opentelemetry.context import Context
from opentelemetry.sdk.logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.resources import OTELResourceDetector
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.trace import Span, SpanKind, StatusCode, Tracer, set_span_in_context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from ragwhy.core.tracing import Step
from ragwhy.gate import Comparison
from ragwhy.investigator import Investigation
from ragwhy.telemetry import attributes, calls
from ragwhy.telemetry.attributes import Result
from ragwhy.telemetry.isolation import without_variables

EVALUATION = "gen_ai.evaluation.result"


def record_spans(
    root: Step, result: Result, content: bool, commit: str | None = None, comparison: Comparison | None = None
) -> dict[str, Any]:
    """The traces, metrics and logs, each as its OTLP exporter takes it."""
    spans, metrics, logs = InMemorySpanExporter(), InMemoryMetricReader(), InMemoryLogRecordExporter()
    recorder, commit, end = _in_memory(spans, metrics, logs), commit or attributes.commit_of(result), _ended(root)
    tracer = recorder.config.get_tracer_provider().get_tracer("ragwhy")
    logger = recorder.config.get_logger_provider().get_logger("ragwhy")

    def gauge(name: str, value: float, **labels: str) -> None:
        recorder.metric_gauge(f"ragwhy.{name}").set(value, attributes.prefixed(**labels, commit=commit))

    span = _start(tracer, root, _ci_job(), content)
    span.set_attributes(attributes.of_command(result, commit, content))
    context = set_span_in_context(span, Context())
    for name, score in attributes.scores_of(result).items():
        # The conventions make each score a log event. It is on the span too, for backends that take only traces.
        event = attributes.of_evaluation(name, score, commit)
        logger.emit(event_name=EVALUATION, body=EVALUATION, attributes=event, timestamp=end, context=context)
        span.add_event(EVALUATION, event, end)
        for part in score.keys() - {"status"}:
            gauge(f"metric.{part}", float(score[part]), metric=name)
    if isinstance(result, Investigation):
        gauge("gate.passed", int(result.gate.passed), state=result.gate.state)
        for cause in result.causes:
            gauge("cause.questions", len(cause.questions), stage=cause.stage, cause=cause.kind)
        # A run does not record when its calls were made, so they are sent as events, which need no duration.
        for summary, events in calls.hurt_questions(comparison, result.gate, content) if comparison else ():
            question = tracer.start_span("hurt question", context, attributes=summary, start_time=end)
            for event in events:
                question.add_event("ragwhy.call", event, end)
            question.end(end)
    span.end(end)
    signals = {
        "traces": spans.get_finished_spans(),
        "metrics": metrics.get_metrics_data(),
        "logs": logs.get_finished_logs(),
    }
    recorder.shutdown()
    return signals


def _in_memory(
    spans: InMemorySpanExporter, metrics: InMemoryMetricReader, logs: InMemoryLogRecordExporter
) -> logfire.Logfire:
    """A private Logfire instance that sends nothing.

    Logfire's own delivery blocks for ten seconds on a dead collector, spools to disk and reports no failure.
    """
    environment = os.getenv("LOGFIRE_ENVIRONMENT")
    # The detector reads OTEL_SERVICE_NAME, then service.name in OTEL_RESOURCE_ATTRIBUTES.
    service = os.getenv("LOGFIRE_SERVICE_NAME") or OTELResourceDetector().detect().attributes.get("service.name")
    propagator = propagate.get_global_textmap()
    with without_variables("LOGFIRE_", "OTEL_EXPORTER_"):
        recorder = logfire.configure(
            local=True,
            send_to_logfire=False,  # This also keeps it from reading a credentials file.
            config_dir=Path(__file__).parent,  # The [tool.logfire] of the user's application must not apply.
            service_name=str(service or "ragwhy"),
            service_version=version("ragwhy"),
            environment=environment,
            console=False,
            scrubbing=False,  # It would blank "How do I reset my password?", and secrets are masked already.
            add_baggage_to_attributes=False,
            sampling=logfire.SamplingOptions(head=ALWAYS_ON),  # --otel records even under an unsampled parent.
            additional_span_processors=[SimpleSpanProcessor(spans)],
            metrics=logfire.MetricsOptions(additional_readers=[metrics]),
            advanced=logfire.AdvancedOptions(log_record_processors=[SimpleLogRecordProcessor(logs)]),
        )
    propagate.set_global_textmap(propagator)  # Even a local instance replaces the global propagator.
    return recorder


def _ci_job() -> Context:
    """The parent that the CI job names. A malformed one gives an empty context, and so a new trace."""
    carrier = {name: os.getenv(name.upper(), "") for name in ("traceparent", "tracestate")}
    return TraceContextTextMapPropagator().extract(carrier, Context())


def _start(tracer: Tracer, step: Step, parent: Context, content: bool) -> Span:
    """The step's span, still open, with all its descendants ended."""
    kind = SpanKind.CLIENT if step.kind == "model" else SpanKind.INTERNAL
    name, started = attributes.text(step.name), round(step.started * 1e9)
    span = tracer.start_span(name, parent, kind, attributes.of_step(step, content), start_time=started)
    if step.error:
        span.set_status(StatusCode.ERROR, attributes.text(step.error) if content else attributes.error_type(step))
    for child in step.steps:
        _start(tracer, child, set_span_in_context(span, parent), content).end(_ended(child))
    return span


def _ended(step: Step) -> int:
    return round(step.started * 1e9) + round(step.seconds * 1e9)
