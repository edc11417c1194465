"""Sends a finished command to an OpenTelemetry backend. Imported only when the user asks for that."""

from ragwhy.telemetry.outcome import Outcome, Result
from ragwhy.telemetry.quiet import quietly
from ragwhy.text import squash
from ragwhy.tracing import Step, describe

__all__ = ["export"]


def export(root: Step, result: Result, *, content: bool = False, commit: str | None = None) -> str | None:
    """Send the steps as one trace, with the scores. Returns a notice if that did not work, and never raises."""
    try:
        # These import Logfire and the SDK, which read the environment and can raise on a bad value.
        from ragwhy.telemetry.delivery import deliver, routes
        from ragwhy.telemetry.replay import replay

        with quietly():
            if not (found := routes()):
                return "No telemetry was sent: set LOGFIRE_TOKEN or OTEL_EXPORTER_OTLP_ENDPOINT."
            signals = replay(root, Outcome.of(result, commit), content)
        if not signals["traces"]:
            return "No telemetry was sent: OTEL_SDK_DISABLED is set."
        return deliver(signals, found)
    except Exception as error:  # the verdict is worth more than its record
        return f"No telemetry was sent: {squash(describe(error))}"
