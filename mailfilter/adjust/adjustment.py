"""What the adjust stage is given, and what it gives back."""

from collections.abc import Callable
from enum import StrEnum
from typing import Any, TypeVar

import msgspec

from mailfilter.api.envelope import Envelope
from mailfilter.api.facts import Facts
from mailfilter.mail.message import Message
from mailfilter.scoring.result import Result

T = TypeVar("T")


class Case(msgspec.Struct, frozen=True):
    """All that is known of a message once the members have voted."""

    message: Message
    envelope: Envelope
    facts: Facts
    result: Result
    _known: dict[Callable[..., Any], Any] = {}

    def once(self, function: Callable[..., T], *arguments: Any) -> T:
        """Call `function` only the first time, since its answer is the same for every recipient."""
        if function not in self._known:
            self._known[function] = function(*arguments)
        answer: T = self._known[function]
        return answer


class Effect(StrEnum):
    """What an adjustment does to the verdict, beside moving the score."""

    NONE = "none"
    NOT_SPAM = "not-spam"
    """The score may make the message `unsure`, but not `spam`."""
    HAM = "ham"
    SPAM = "spam"


class Adjustment(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """A named change to the vote. Of those whose effect is `ham` or `spam`, the first one decides."""

    name: str
    """A short stable word, which becomes the decision's reason if this adjustment settles the verdict."""
    sentence: str
    """Why, in words that a postmaster can paste into a ticket."""
    log_odds: float = 0.0
    """Added to the log-odds of the vote. More than zero means more likely spam."""
    effect: Effect = Effect.NONE
