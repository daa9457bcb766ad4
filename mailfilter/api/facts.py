"""What checks find out about a message."""

from collections.abc import Mapping
from typing import TypeAlias

Facts: TypeAlias = Mapping[str, str]
"""Short stable names, each with a value or an empty string: `{"dmarc:pass": "example.org"}`.

A fact that is unknown is absent. Several values of one fact are joined by spaces.
"""


def is_authenticated(address: str, facts: Facts) -> bool:
    """Whether the domain of `address`, which is the message's `From`, passed SPF, DKIM or DMARC."""
    local, _, domain = address.lower().rpartition("@")
    if not local or "from:ambiguous" in facts:
        return False
    return any(domain in facts.get(name, "").split() for name in ("dmarc:pass", "dkim:pass", "spf:pass"))
