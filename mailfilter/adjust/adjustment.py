"""What the adjust stage is given, and what it gives back."""

from enum import StrEnum

import msgspec

from mailfilter.api.envelope import Envelope
from mailfilter.api.facts import Facts
from mailfilter.mail.message import Message
from mailfilter.scoring.result import Result


class Case(msgspec.Struct, frozen=True, gc=False):
    """All that is known of a message once the members have voted."""

    message: Message
    envelope: Envelope
    facts: Facts
    result: Result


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
