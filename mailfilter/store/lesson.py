"""What a person says about a message, and who says it."""

from typing import Literal, TypeAlias

import msgspec

Label: TypeAlias = Literal["ham", "spam", "forget"]
CLASSES: tuple[Label, ...] = ("ham", "spam")
USER = "user:"
"""A source that starts with this is one user. Any other speaks for the administrator."""


class Lesson(msgspec.Struct, frozen=True):
    identity: str
    raw: bytes
    """As far as the scan budget reads."""
    label: Label
    source: str
    at: float
    repeat: bool = False
    """It is read again from a file that changed, so whatever this source said of it before still stands."""
    correction: bytes | None = None
    """The message's sketch, if the label contradicts the live model."""


def user_of(source: str) -> str | None:
    return source.removeprefix(USER) if source.startswith(USER) else None
