"""What one worker's front ends share."""

import asyncio
from collections.abc import Callable
from mmap import mmap

from mailfilter.config import Config
from mailfilter.delivery.quarantine import Quarantine
from mailfilter.delivery.reply import Reply
from mailfilter.frontends import replies
from mailfilter.frontends.connections import Connections, LimitError
from mailfilter.frontends.spool import Budget, Spool
from mailfilter.mail.fields import header_too_large
from mailfilter.policy.decision import Action, Decision, Envelope, Fate
from mailfilter.policy.gate import Gate
from mailfilter.policy.stamp import stamp
from mailfilter.store.lesson import Label

Submit = Callable[[bytes | mmap, Label, str], object]
"""Records a message's label and its source. It may block."""


class Services:
    def __init__(self, config: Config, gate: Gate, submit: Submit, workers: int) -> None:
        self.config = config
        self.gate = gate
        self.submit = submit
        self.connections = Connections(config.limits, workers)
        self.budget = Budget(config, workers)
        self.quarantine = Quarantine(config)

    def decide(self, raw: bytes | mmap, envelope: Envelope) -> Decision:
        """For a message whose headers will be edited. Where it may not be refused, those in reach are."""
        may_refuse = envelope.strongest is Action.REJECT and not self.config.policy.shadow
        if may_refuse and header_too_large(raw, self.config.limits.header_bytes):
            raise LimitError("header_bytes")
        return self.gate.decide(raw, envelope)

    def stamp(self, raw: bytes | mmap, decision: Decision, trace: str = "") -> tuple[bytes, int]:
        passed_on = decision.action is Action.TAG
        tag = self.config.policy.subject_tag if passed_on else ""
        return stamp(raw, decision, tag, self.config.limits.header_bytes, trace)

    async def withhold(self, spool: Spool, decision: Decision, trace: str = "") -> tuple[Fate, Reply]:
        """Carry out an action other than `deliver` and `tag`."""
        if decision.action is Action.DEFER:
            return Fate.DEFERRED, replies.UNSCANNED
        head, offset = self.stamp(spool.view(), decision, trace)
        await asyncio.to_thread(self.quarantine.keep, decision, spool.chunks(head, offset))
        if decision.action is Action.REJECT:
            return Fate.REJECTED, replies.rejection(decision)
        return Fate.HELD, Reply.of(f"250 2.0.0 Ok: id={decision.id}")
