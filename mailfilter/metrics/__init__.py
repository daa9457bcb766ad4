"""Prometheus metrics: `instruments` has the kinds, `exposition` sums them, the rest declare them by subject."""

from mailfilter.metrics.instruments import SECONDS, Counter, Gauge, Histogram

__all__ = ["SECONDS", "Counter", "Gauge", "Histogram"]
