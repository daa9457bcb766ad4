"""The one way from any front end to the scan and the policy."""

import logging
import os
import time
from collections.abc import Callable
from mmap import mmap

from mailfilter.api.errors import cause
from mailfilter.config import Config
from mailfilter.mail.message import Message
from mailfilter.policy.decision import Action, Decision, Envelope, Fate, Outcome, readable
from mailfilter.policy.rules import Rules
from mailfilter.scoring.result import Result

log = logging.getLogger(__name__)

Scan = Callable[[Message, tuple[str, ...]], Result]
"""Takes the message and its recipients, in lower case."""
Record = Callable[[Outcome], None]


class Gate:
    """A front end calls `decide`, acts on the decision, and then calls `finish` exactly once."""

    def __init__(self, config: Config, scan: Scan, record: Record) -> None:
        self._rules = Rules(config.policy)
        self._shadow = config.policy.shadow
        self._scan = scan
        self._record = record

    def decide(self, raw: bytes | mmap, envelope: Envelope) -> Decision:
        began = time.perf_counter()
        message = Message(raw)
        recipients = tuple([readable(address).lower() for address in envelope.recipients])
        try:
            result = self._scan(message, recipients)
        except Exception as error:
            log.error("scan failed: %s", cause(error))
            result = Result.unscanned("error")
        scan_seconds = time.perf_counter() - began
        ruling = self._rules.judge(message, envelope, recipients, result)
        return Decision(
            id=os.urandom(8).hex(),
            envelope=envelope,
            result=result,
            verdict=ruling.verdict,
            action=Action.DELIVER if self._shadow else ruling.action,
            intended=ruling.action,
            reason=ruling.reason,
            threshold=ruling.threshold,
            shadow=self._shadow,
            size=len(raw),
            message_id=message.sender_headers.get("message-id", [""])[0][:200],
            began=began,
            scan_seconds=scan_seconds,
        )

    def finish(self, decision: Decision, fate: Fate, detail: str = "") -> None:
        """Never raises: the message may be delivered already, and its reply must say so."""
        try:
            self._record(Outcome(decision, fate, detail, time.perf_counter() - decision.began))
        except Exception as error:
            log.error("cannot record message %s: %s", decision.id, cause(error))
