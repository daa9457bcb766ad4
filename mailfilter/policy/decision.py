"""What the policy decides, and what came of it."""

from enum import StrEnum

import msgspec

from mailfilter.adjust.adjustment import Adjustment
from mailfilter.adjust.senders.sightings import Sighting
from mailfilter.api.envelope import Envelope
from mailfilter.api.facts import Facts
from mailfilter.api.verdict import Verdict
from mailfilter.scoring.result import Result

FRONTENDS = ("smtp", "lmtp", "milter", "spamd", "rspamd")


class Action(StrEnum):
    """Mildest first."""

    DELIVER = "deliver"
    DEFER = "defer"
    TAG = "tag"
    QUARANTINE = "quarantine"
    REJECT = "reject"


class Fate(StrEnum):
    PASSED = "passed"
    """The next hop took it for at least one recipient, or the mail server got our verdict."""
    HELD = "held"
    REJECTED = "rejected"
    REFUSED = "refused"
    """For good, by the next hop."""
    DEFERRED = "deferred"


class Ruling(msgspec.Struct, frozen=True, gc=False):
    """What the policy makes of a message for one recipient."""

    action: Action
    verdict: Verdict
    reason: str
    """A `VerdictReason`, or the name of the adjustment that settled the verdict."""
    score: float | None
    """The vote's score after the adjustments."""
    threshold: float
    """The spam threshold that applied."""
    adjustments: tuple[Adjustment, ...] = ()
    entry: str = ""
    """The entry of the allow or block list that settled the verdict."""


class Heading(msgspec.Struct, frozen=True, gc=False):
    """What people know a message by, and what another filter made of it."""

    author: str = ""
    """The address in `From`."""
    subject: str = ""
    message_id: str = ""
    other_filter: str = ""
    """The spam filter that marked the message before we saw it, if one did."""
    other_verdict: str = ""


class Decision(msgspec.Struct, frozen=True, gc=False):
    id: str
    envelope: Envelope
    heading: Heading
    size: int
    facts: Facts
    identity: str
    """The message's identity if it has facts, which an example may later take over; otherwise empty."""
    result: Result
    ruling: Ruling
    """The mildest of the recipients' rulings."""
    shadow: bool
    scan_seconds: float
    sightings: tuple[Sighting, ...] = ()
    """What the message teaches about senders."""

    @property
    def verdict(self) -> Verdict:
        return self.ruling.verdict

    @property
    def reason(self) -> str:
        return self.ruling.reason

    @property
    def score(self) -> float | None:
        return self.ruling.score

    @property
    def is_shown(self) -> bool:
        """Whether the verdict is written on the message."""
        return not (self.shadow or self.envelope.outbound)

    @property
    def action(self) -> Action:
        """What is done. In shadow mode that is always `deliver`, whatever the ruling says."""
        return Action.DELIVER if self.shadow else self.ruling.action


class Outcome(msgspec.Struct, frozen=True, gc=False):
    decision: Decision
    fate: Fate
    detail: str
    """The reply that was given, or the cause of a deferral."""
    seconds: float
    """From the last byte of the message to the reply."""
    copy: bytes = b""
    """What a scan reads of an inbound message, if copies of delivered mail are kept."""
