"""What a person says about a message, and who says it."""

from typing import Literal, TypeAlias

import msgspec

from mailfilter.mail.recipients import mailbox

Label: TypeAlias = Literal["ham", "spam", "forget"]
CLASSES: tuple[Label, ...] = ("ham", "spam")
USER = "user:"
"""A source that starts with this is one user. Any other speaks for the administrator."""


class Move(msgspec.Struct, frozen=True):
    """What a user's preference needs to know of a message that they labelled."""

    blamed: str
    """The list or address that they turn away by junking it."""
    list_name: str
    bulk: bool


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
    sender: str = ""
    forged: bool = False
    """The sender was checked, and was not authenticated."""
    move: Move | None = None
    """Given for a user's own act, and not for mail that they merely sent or kept."""


def source_of(user: str) -> str:
    """The source that a user speaks as, whatever the letter case or `+detail` of their name."""
    return USER + mailbox(user.strip())


def user_of(source: str) -> str | None:
    return source.removeprefix(USER) if source.startswith(USER) else None
