import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies[self.path] += self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.headers.append(self.headers)
        if self.server.trickles:  # a reply that never ends, and never trips a read timeout
            self.wfile.write(b"HTTP/1.1 200 OK\r\nPadding: ")
            while not self.server.closing.wait(0.2):
                self.wfile.write(b".")
            return
        self.send_response(self.server.statuses.get(self.path, 200))
        self.end_headers()

    def handle_one_request(self):
        self.server.connections += 1
        super().handle_one_request()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """An OTLP collector on loopback."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.bodies, self.headers, self.statuses = defaultdict(bytes), [], {}
        self.connections, self.trickles, self.closing = 0, False, threading.Event()

    def handle_error(self, *_):
        pass  # clients hang up on a trickling reply

    @property
    def everything(self):
        return b"".join(self.bodies.values()).decode(errors="ignore")

    @property
    def spans(self):
        resources = ExportTraceServiceRequest.FromString(self.bodies["/v1/traces"]).resource_spans
        return {span.name: span for each in resources for scope in each.scope_spans for span in scope.spans}

    @property
    def gauges(self):
        resources = ExportMetricsServiceRequest.FromString(self.bodies["/v1/metrics"]).resource_metrics
        metrics = [metric for each in resources for scope in each.scope_metrics for metric in scope.metrics]
        return {metric.name: metric.gauge.data_points for metric in metrics}

    @property
    def logs(self):
        resources = ExportLogsServiceRequest.FromString(self.bodies["/v1/logs"]).resource_logs
        return [record for each in resources for scope in each.scope_logs for record in scope.log_records]


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.delenv("CI_COMMIT_SHA", raising=False)
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.url)
        monkeypatch.setenv("LOGFIRE_BASE_URL", server.url)
        yield server
        server.closing.set()
        server.shutdown()
