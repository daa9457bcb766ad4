"""Measuring a configuration on labelled mail, and searching for a better one. Nothing here changes state."""
