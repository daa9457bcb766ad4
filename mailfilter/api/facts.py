"""What checks find out about a message."""

from collections.abc import Mapping
from typing import TypeAlias

Facts: TypeAlias = Mapping[str, str]
"""Short stable names, each with a value or an empty string: `{"dmarc:pass": "example.org"}`.

A fact that is unknown is absent. Several values of one fact are joined by spaces.
"""
