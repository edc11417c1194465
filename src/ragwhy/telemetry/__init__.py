"""Sends a finished command to an OpenTelemetry backend. Imported only when the user asks for that."""

from ragwhy.core.text import squash
from ragwhy.core.tracing import Step, describe
from ragwhy.gate import Comparison
from ragwhy.telemetry.attributes import Result
from ragwhy.telemetry.isolation import captured_logs


def export(
    root: Step,
    result: Result,
    *,
    content: bool = False,
    commit: str | None = None,
    comparison: Comparison | None = None,
) -> str | None:
    """Send the steps as one trace, with the scores. Returns a notice if that did not work, and never raises."""
    try:
        # These import Logfire and the SDK, which read the environment and can raise on a bad value.
        from ragwhy.telemetry.delivery import deliver, routes
        from ragwhy.telemetry.spans import record_spans

        with captured_logs():
            if not (destinations := routes()):
                return "No telemetry was sent: set LOGFIRE_TOKEN or OTEL_EXPORTER_OTLP_ENDPOINT."
            signals = record_spans(root, result, content, commit, comparison)
        if not signals["traces"]:
            return "No telemetry was sent: OTEL_SDK_DISABLED is set."
        return deliver(signals, destinations)
    except Exception as error:  # A telemetry failure must not lose the verdict.
        return f"No telemetry was sent: {squash(describe(error))}"
