"""What one worker's front ends share."""

import asyncio
from collections.abc import Awaitable, Callable
from mmap import mmap

from mailfilter.api.envelope import Envelope
from mailfilter.config import Config
from mailfilter.delivery.maildir import Origin
from mailfilter.delivery.quarantine import Quarantine
from mailfilter.delivery.reply import Reply
from mailfilter.frontends import replies
from mailfilter.frontends.connections import Connections, LimitError
from mailfilter.frontends.spool import Budget, Spool
from mailfilter.mail.fields import header_too_large
from mailfilter.pipeline.stages import Act, Answer, Pipeline
from mailfilter.policy.decision import Action, Decision, Fate
from mailfilter.policy.stamp import stamp
from mailfilter.store.lesson import Label

Submit = Callable[[bytes | mmap, Label, str], object]
"""Records a message's label and its source. It may block."""


class Services:
    def __init__(self, config: Config, pipeline: Pipeline, submit: Submit, workers: int) -> None:
        self.config = config
        self.submit = submit
        self.connections = Connections(config.limits, workers)
        self.budget = Budget(config, workers)
        self.quarantine = Quarantine(config)
        self._pipeline = pipeline

    def run(
        self, spool: Spool, envelope: Envelope, strongest: Action, act: Act[Answer], *, may_hold: bool = True
    ) -> Awaitable[Answer]:
        """Take a message through the pipeline. An oversized header is refused, unless that would bounce."""
        raw = spool.view()
        may_refuse = strongest is Action.REJECT and not self.config.policy.shadow
        if may_refuse and header_too_large(raw, self.config.limits.header_bytes):
            raise LimitError("header_bytes")
        return self._pipeline.run(raw, envelope, strongest, act, may_hold=may_hold)

    def stamp(self, raw: bytes | mmap, decision: Decision, trace: str = "") -> tuple[bytes, int]:
        passed_on = decision.action is Action.TAG
        tag = self.config.policy.subject_tag if passed_on else ""
        return stamp(raw, decision, tag, self.config.limits.header_bytes, trace, self.config.own_verifier)

    async def withhold(
        self, spool: Spool, decision: Decision, origin: Origin, trace: str
    ) -> tuple[Fate, Reply]:
        """Carry out an action other than `deliver` and `tag`."""
        if decision.action is Action.DEFER:
            return Fate.DEFERRED, replies.deferral(decision)
        head, offset = self.stamp(spool.view(), decision, trace)
        await asyncio.to_thread(self.quarantine.keep, decision, origin, spool.chunks(head, offset))
        if decision.action is Action.REJECT:
            return Fate.REJECTED, replies.rejection(decision)
        return Fate.HELD, Reply.of(f"250 2.0.0 Ok: id={decision.id}")
