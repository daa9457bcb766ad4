"""/metrics and /healthz. Each request gets a short-lived fork, so no client can hold up the supervisor."""

import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus

import msgspec
from prometheus_client import CollectorRegistry, MetricsHandler

from mailfilter.daemon.health import Health
from mailfilter.daemon.listeners import Listeners
from mailfilter.metrics.exposition import Sheets
from mailfilter.processes.children import Child
from mailfilter.processes.vitals import Vitals

REQUESTS_AT_ONCE = 8
REQUEST_SECONDS = 10


class Exporter:
    def __init__(self, sheets: Sheets, health: Callable[[], Health], listeners: Listeners) -> None:
        self._handler = _handler(sheets, health)
        self._listeners = listeners
        self._children: list[Child] = []

    def accept(self, listener: socket.socket) -> None:
        def answer(_: Vitals) -> None:
            self._listeners.close_all_but({})
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(REQUEST_SECONDS)
            connection.setblocking(True)
            self._handler(connection, peer, None)  # type: ignore[arg-type]

        with suppress(OSError):  # the client has gone, or will see that we could not fork
            connection, peer = listener.accept()
            with connection:
                self._children.append(Child(answer))

    def tend(self) -> None:
        self._children = [child for child in self._children if not child.ended()]
        for child in self._children[:-REQUESTS_AT_ONCE]:
            child.kill("the oldest of too many requests")


def _handler(sheets: Sheets, health: Callable[[], Health]) -> type[MetricsHandler]:
    class Handler(MetricsHandler):
        registry = CollectorRegistry()

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                super().do_GET()
            elif path == "/healthz":
                report = health()
                body = msgspec.json.encode(report) + b"\n"
                self.send_response(
                    HTTPStatus.OK if report.status.takes_mail else HTTPStatus.SERVICE_UNAVAILABLE
                )
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)
            else:
                self.send_error(HTTPStatus.NOT_FOUND, explain="Try /metrics or /healthz")

    Handler.registry.register(sheets)
    return Handler
