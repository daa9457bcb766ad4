"""Prometheus metrics: a module per subject declares them, and `exposition` sums them across processes."""

from mailfilter.metrics.instruments import SECONDS, Counter, Gauge, Histogram

__all__ = ["SECONDS", "Counter", "Gauge", "Histogram"]
