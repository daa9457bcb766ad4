"""Fitting and calibrating an ensemble."""

MIN_EXAMPLES = 10
"""Of each class, for a first model."""
