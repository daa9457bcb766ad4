"""A message with only a stretch of its text, so that good words around a pitch cannot drown it."""

from collections.abc import Iterator
from copy import copy

from mailfilter.mail.message import Message

SHORTEST_TEXT = 600
LONGEST_STRETCH = 900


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
