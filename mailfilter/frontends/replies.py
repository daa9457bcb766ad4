"""The one table from what went wrong to what the client is told."""

import logging

from mailfilter.api.errors import cause
from mailfilter.api.verdict import VerdictReason
from mailfilter.delivery.reply import HOP_FAULT, DismissalError, HopError, Reply
from mailfilter.frontends.connections import LimitError
from mailfilter.policy.decision import Decision
from mailfilter.policy.rules import RULE

log = logging.getLogger(__name__)


LOCAL_FAULT = Reply.of("451 4.3.0 Local problem; try again later")
UNSCANNED = Reply.of("451 4.7.1 The message could not be scanned; try again later")
LIMITS = {
    "peers": Reply.of("421 4.7.0 This filter does not serve your address"),
    "connections": Reply.of("421 4.3.2 Too many connections; try again later"),
    "connections_per_peer": Reply.of("421 4.7.0 Too many connections from your address"),
    "idle_seconds": Reply.of("421 4.4.2 Idle for too long"),
    "message_seconds": Reply.of("421 4.4.2 No complete message for too long"),
    "draining": Reply.of("421 4.3.2 Restarting; try again"),
    "recipients": Reply.of("452 4.5.3 Too many recipients"),
    "spool_bytes": Reply.of("452 4.3.1 Too much mail in transit; try again later"),
    "message_bytes": Reply.of("552 5.3.4 The message is too large"),
    "header_bytes": Reply.of("552 5.3.4 The message's header is too large"),
}


def for_error(error: Exception) -> Reply:
    """The client gets a bland reply and the log gets the cause. Only a stated limit refuses for good."""
    if isinstance(error, LimitError):
        log.warning("over limits.%s", error.limit)
        return LIMITS[error.limit]
    if isinstance(error, DismissalError):
        log.warning("%s", cause(error))
        return error.reply
    log.error("deferred: %s", cause(error))
    return HOP_FAULT if isinstance(error, HopError) else LOCAL_FAULT


def deferral(decision: Decision) -> Reply:
    if decision.reason == VerdictReason.COMPROMISED:
        return Reply.of(
            f"451 4.7.1 This account is over its sending limit; tell the postmaster id={decision.id}"
        )
    if decision.reason.startswith(RULE):
        return Reply.of(f"451 4.7.1 Deferred by local policy; try again later id={decision.id}")
    return UNSCANNED


def unreadable(why: str) -> Reply:
    """For a mail server whose request we cannot read. That is no fault of the message's."""
    log.warning("a request cannot be read: %s", why)
    return Reply.of(f"451 4.3.0 The filter's request failed: {why}")


def rejection(decision: Decision) -> Reply:
    why = "by local policy" if decision.reason.startswith(RULE) else "as spam"
    return Reply.of(f"550 5.7.1 Rejected {why}; if that is wrong, tell the postmaster id={decision.id}")
