"""What one check found."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    check: str
    status: Literal["ok", "warning", "fault"]
    """A fault stops mail or learning. A warning is about work that is still to be done."""
    detail: str
    remedy: str | None = None
