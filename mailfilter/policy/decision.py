"""What the policy is told, what it decides, and what came of it."""

from enum import StrEnum

import msgspec

from mailfilter.api.verdict import Verdict
from mailfilter.scoring.result import Result

FRONTENDS = ("smtp", "lmtp", "milter", "spamd")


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


class Envelope(msgspec.Struct, frozen=True, gc=False):
    frontend: str
    peer: str
    """The IP address that connected to us."""
    client: str | None = None
    """The IP address that the mail came from, if known."""
    sender: bytes = b""
    recipients: tuple[bytes, ...] = ()
    """Like the sender: as received, without the angle brackets."""
    strongest: Action = Action.REJECT
    """The most that the front end can do where it stands."""
    unchecked_headers: bool = False
    """No verifier has seen the header as it now stands, so a result in it may be forged."""


class Decision(msgspec.Struct, frozen=True, gc=False):
    id: str
    envelope: Envelope
    result: Result
    verdict: Verdict
    action: Action
    """In shadow mode, what would have been done is `intended`, and this is `deliver`."""
    intended: Action
    reason: str
    """`allow-list`, `block-list`, `gtube`, `correction`, or the result's own reason."""
    threshold: float
    """The spam threshold that applied."""
    shadow: bool
    size: int
    message_id: str
    began: float
    """By `time.perf_counter`, when the last byte of the message had arrived."""
    scan_seconds: float


class Outcome(msgspec.Struct, frozen=True, gc=False):
    decision: Decision
    fate: Fate
    detail: str
    """The reply that was given, or the cause of a deferral."""
    seconds: float
    """From the last byte of the message to the reply."""


def readable(address: bytes) -> str:
    return address.decode(errors="backslashreplace")
