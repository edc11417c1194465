"""Sends the traces, metrics and logs to all destinations in parallel, and gives up on those that are slow."""

import os
import time
from dataclasses import dataclass
from threading import Thread
from typing import Any

from logfire import AdvancedOptions
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

from ragwhy.telemetry.isolation import captured_logs, without_variables

TIMEOUT = 2.0  # In seconds. Counting the imports, a dead collector then delays a command by under three seconds.
_EXPORTERS = {"traces": OTLPSpanExporter, "metrics": OTLPMetricExporter, "logs": OTLPLogExporter}


@dataclass
class Route:
    destination: str
    signal: str
    exporter: Any
    problem: str | None = "no answer"  # This stands if `send` has not returned by the deadline.

    def send(self, data: Any) -> None:
        with captured_logs() as logged:
            try:
                sent = self.exporter.export(data).name == "SUCCESS"
                self.exporter.shutdown()
            except Exception as error:
                self.problem = type(error).__name__
                return
        # An exporter only logs the HTTP status. The rest of its message may quote a secret header.
        statuses = [item for record in logged for item in record.args or () if isinstance(item, int)]
        self.problem = None if sent else f"HTTP {statuses[-1]}" if statuses else "not delivered"


def routes() -> list[Route]:
    configured = []
    tokens = dict.fromkeys(os.getenv("LOGFIRE_TOKEN", "").replace(",", " ").split())  # Each Logfire project has one.
    for signal, exporter in _EXPORTERS.items():
        if os.getenv(f"OTEL_{signal.upper()}_EXPORTER", "").lower() == "none":
            continue
        if os.getenv("OTEL_EXPORTER_OTLP_ENDPOINT") or os.getenv(f"OTEL_EXPORTER_OTLP_{signal.upper()}_ENDPOINT"):
            configured.append(Route("the OTLP endpoint", signal, exporter(timeout=TIMEOUT)))
        for token in tokens:
            url = f"{_logfire_url(token)}/v1/{signal}"
            with without_variables("OTEL_EXPORTER_"):  # Logfire must not get another backend's headers or certificates.
                to_logfire = exporter(url, headers={"Authorization": token}, timeout=TIMEOUT)
            configured.append(Route("Logfire", signal, to_logfire))
    return configured


def _logfire_url(token: str) -> str:
    options = AdvancedOptions(base_url=os.getenv("LOGFIRE_BASE_URL") or None)
    return options.generate_base_url(token, warn_unknown_region=False).rstrip("/")


def deliver(signals: dict[str, Any], routes: list[Route]) -> str | None:
    used = [route for route in routes if signals[route.signal]]
    # No timeout bounds a DNS lookup or a trickling reply, so these are daemon threads, which cannot block the exit.
    threads = [Thread(target=route.send, args=[signals[route.signal]], daemon=True) for route in used]
    deadline = time.monotonic() + TIMEOUT
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    failed: dict[tuple[str, str], list[str]] = {}
    for route in used:
        if route.problem:
            failed.setdefault((route.destination, route.problem), []).append(route.signal)
    parts = [f"{', '.join(lost)} to {destination} ({problem})" for (destination, problem), lost in failed.items()]
    return f"Telemetry could not be sent: {'; '.join(parts)}." if parts else None
