"""Metrics and the request log. Both hold names of operations and callers, never content, paths or tokens."""

import logging
from functools import cache
from http import HTTPStatus

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest

from ctxmode.server.auth.callers import Caller

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
log = logging.getLogger("ctxmode.service")


class Monitor:
    """Counts and times every request, and logs those that fail, or all with `log_all`."""

    def __init__(self, *, log_all: bool) -> None:
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        seconds = Histogram(
            "ctxmode_request_seconds",
            "How long requests took. Its count is the number of requests.",
            ("interface", "operation", "status"),
            buckets=_BUCKETS,
            registry=self._registry,
        )
        self._series = cache(seconds.labels)
        self._log_all = log_all

    def record(
        self, interface: str, operation: str, status: int, seconds: float, caller: Caller | None
    ) -> None:
        self._series(interface, operation, status).observe(seconds)
        if status < HTTPStatus.BAD_REQUEST and not self._log_all:
            return
        tenant = caller.tenant.name if caller else ""
        service = caller.writer.service if caller else ""
        line = "%s %s status=%d ms=%.1f tenant=%s service=%s"
        log.info(line, interface, operation, status, 1000 * seconds, tenant or "-", service or "-")

    def metrics(self) -> bytes:
        return generate_latest(self._registry)
