"""A message with only a stretch of its text, so that good words around a pitch cannot drown it."""

from collections.abc import Callable, Iterator
from copy import copy
from typing import TypeAlias

from mailfilter.mail.message import Message
from mailfilter.scoring.result import Result

SHORTEST_TEXT = 600
LONGEST_STRETCH = 900

StretchesWanted: TypeAlias = Callable[[Result], bool]
"""Given the vote on a whole message, whether the votes on its stretches would be of any use."""


def always(result: Result) -> bool:
    return True


def stretches(message: Message) -> Iterator[Message]:
    """The message with the start, the middle and the end of its text; nothing if that is short."""
    text = message.text
    if len(text) < SHORTEST_TEXT:
        return
    length = min(len(text) // 3, LONGEST_STRETCH)
    for start in (0, (len(text) - length) // 2, len(text) - length):
        stretch = copy(message)
        stretch.text = text[start : start + length]
        yield stretch
