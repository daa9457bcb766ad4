"""Prometheus metrics, a module per subject."""
