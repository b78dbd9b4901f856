"""Metrics and the request log. Both hold names of operations and callers, never content, paths or tokens."""

import logging
from functools import cache

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest

from ctxmode.server.callers import Caller

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
log = logging.getLogger("ctxmode.service")


class Monitor:
    def __init__(self, log_all: bool) -> None:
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
        self._logged_from = 0 if log_all else 400

    def record(
        self, interface: str, operation: str, status: int, seconds: float, caller: Caller | None
    ) -> None:
        self._series(interface, operation, status).observe(seconds)
        if status >= self._logged_from:
            tenant, service = (caller.tenant.name, caller.writer.service) if caller else ("", "")
            log.info(
                "%s %s status=%d ms=%.1f tenant=%s service=%s",
                *(interface, operation, status, 1000 * seconds, tenant or "-", service or "-"),
            )

    def metrics(self) -> bytes:
        return generate_latest(self._registry)
