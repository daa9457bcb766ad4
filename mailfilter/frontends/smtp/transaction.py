"""One message's way from MAIL to its final replies."""

import logging
from collections.abc import Awaitable
from functools import partial
from time import perf_counter
from typing import NamedTuple

from mailfilter.api.envelope import Envelope
from mailfilter.delivery.maildir import Origin
from mailfilter.delivery.nexthop import Delivery
from mailfilter.delivery.paths import MailPath
from mailfilter.delivery.reply import HopError, Reply
from mailfilter.frontends.client import address_of, known, received
from mailfilter.frontends.connections import LimitError
from mailfilter.frontends.services import Services
from mailfilter.frontends.smtp import mx
from mailfilter.frontends.smtp.shared_reply import SEPARATELY, SharedReply
from mailfilter.frontends.spool import Spool
from mailfilter.mail.recipients import readable
from mailfilter.metrics.mail import NEXT_HOP_RESULTS, NEXT_HOP_SECONDS
from mailfilter.policy.decision import Action, Decision, Fate

log = logging.getLogger(__name__)

RESULTS = {2: "accepted", 4: "deferred", 5: "refused"}


class Caller(NamedTuple):
    peer: str
    protocol: str
    """As `Received` names it: SMTP, ESMTP, ESMTPS or LMTP."""
    client: dict[bytes, bytes]
    """Where the mail came from, as XFORWARD attributes."""


class Transaction:
    """Whatever a method raises, its caller turns into a reply by `replies.for_error`."""

    def __init__(self, services: Services, delivery: Delivery, caller: Caller) -> None:
        self._services = services
        self._config = services.config
        self._caller = caller
        self._delivery = delivery
        self._lmtp = caller.protocol == "LMTP"
        self._mx = services.config.smtp.mode == "mx"
        self._sender = b""
        self._shared: SharedReply | None = None
        self.recipients: list[bytes] = []

    async def mail(self, sender: MailPath) -> Reply:
        if sender.declared_size() > self._config.limits.message_bytes:
            raise LimitError("message_bytes")
        self._sender = sender.address
        if self._config.smtp.next_hop.protocol == "lmtp" and not self._lmtp:
            self._shared = SharedReply(self._config.state, self._delivery, sender, self._caller.client)
        return await _counted("mail", self._delivery.mail(sender, self._caller.client))

    async def rcpt(self, recipient: MailPath) -> Reply:
        if self._mx and not mx.is_ours(recipient, self._config.smtp):
            return mx.RELAY_DENIED
        if len(self.recipients) >= self._config.limits.recipients:
            raise LimitError("recipients")
        if self._shared and self._shared.must_wait(recipient):
            return SEPARATELY
        reply = await _counted("rcpt", (self._shared or self._delivery).rcpt(recipient))
        if reply.ok:
            self.recipients.append(recipient.address)
        return reply

    async def data(self, spool: Spool, mended: bool) -> list[Reply]:
        """A reply for each recipient. Unless the client speaks LMTP, they are all the same."""
        caller = self._caller
        if self._mx and mx.is_looping(spool.view(), self._config.limits.header_bytes):
            log.warning("refused a looping message from %s", caller.peer)
            return [mx.LOOP] * len(self.recipients)
        client = caller.client
        envelope = Envelope(
            frontend="lmtp" if self._lmtp else "smtp",
            peer=caller.peer,
            client=address_of(client),
            client_name=known(client, b"NAME"),
            helo=known(client, b"HELO"),
            sender=readable(self._sender),
            recipients=tuple(map(readable, self.recipients)),
            queue_id=known(client, b"IDENT"),
            unchecked_headers=self._mx or mended,  # a bare CR may have hidden a field from the verifier
        )
        # Behind a queue, as every LMTP server is, a rejection would bounce to a forged sender.
        may_reject = not self._lmtp and self._config.smtp.mode in ("before-queue", "mx")
        strongest = Action.REJECT if may_reject else Action.QUARANTINE
        return await self._services.run(spool, envelope, strongest, partial(self._act, spool))

    async def _act(self, spool: Spool, decision: Decision) -> tuple[Fate, str, list[Reply]]:
        trace = ""
        if self._mx:
            trace = received(
                decision.envelope, self._caller.protocol, self._config.smtp.hostname, decision.id
            )
        if decision.action is Action.DELIVER or decision.action is Action.TAG:
            answers = await self._relay(spool, *self._services.stamp(spool.view(), decision, trace))
            reply = min(answers)
            return reply.fate, str(reply), answers
        origin = Origin(self._sender, self.recipients, self._caller.client)
        fate, reply = await self._services.withhold(spool, decision, origin, trace)
        return fate, str(reply), [reply] * len(self.recipients)

    async def _relay(self, spool: Spool, head: bytes, offset: int) -> list[Reply]:
        began = perf_counter()
        content = spool.chunks(head, offset)
        try:
            answers = await (
                self._shared.data(content, spool) if self._shared else self._delivery.data(content)
            )
        except HopError:
            NEXT_HOP_RESULTS.labels("data", "failed").inc()
            raise
        NEXT_HOP_SECONDS.observe(perf_counter() - began)
        NEXT_HOP_RESULTS.labels("data", RESULTS[min(answers).code // 100]).inc()
        return answers


async def _counted(stage: str, step: Awaitable[Reply]) -> Reply:
    try:
        reply = await step
    except HopError:
        NEXT_HOP_RESULTS.labels(stage, "failed").inc()
        raise
    NEXT_HOP_RESULTS.labels(stage, RESULTS[reply.code // 100]).inc()
    return reply
