"""What the extractors that look for one kind of thing have in common."""

from collections.abc import Sequence
from typing import Literal

from mailfilter import Message

Presence = Literal["presence", "presence-absence"]
"""A feature only when something is found, or one for found and one for not found."""


def prose(message: Message) -> str:
    return f"{message.subject}\n{message.text}"


def tokens(found: Sequence[str], variant: str) -> Sequence[str]:
    """What was found, or under a `Presence` variant just whether anything was."""
    if variant == "presence":
        return ["present"] if found else []
    if variant == "presence-absence":
        return ["present" if found else "absent"]
    return found


def band(number: int) -> str:
    """The range between powers of two that a number is in: 0, 1, 2-3, 4-7 and so on."""
    if number < 2:
        return str(number)
    low = 1 << number.bit_length() - 1
    return f"{low}-{2 * low - 1}"
