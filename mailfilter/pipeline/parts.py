"""How the pipeline's parts are run: here for a command, and in `serving` for the daemon."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

from mailfilter.adjust.snapshots import Snapshots
from mailfilter.api.envelope import Envelope
from mailfilter.api.facts import Facts
from mailfilter.api.verdict import VerdictReason
from mailfilter.mail.message import Message
from mailfilter.policy.authentication import reported_facts
from mailfilter.scoring.calls import Call, Deadline
from mailfilter.scoring.model import Model
from mailfilter.scoring.result import Result
from mailfilter.scoring.stretches import StretchesWanted

T = TypeVar("T")
Checked: TypeAlias = tuple[Facts, dict[str, str]]
"""The facts that were found, and the cause for each check that failed."""


class Parts:
    """Runs each part in the calling thread, under the time limit. It runs no check and never waits."""

    def __init__(self, snapshots: Snapshots, call: Call | None = None) -> None:
        self.snapshots = snapshots
        self._verifiers = snapshots.config.verifiers
        self._call = call or Deadline(snapshots.config.plugins.timeout)

    def bounded(self, message: Message) -> Call:
        """What to call parts with while this message is in hand, which lasts until the next `await`."""
        return self._call

    def call(self, message: Message, part: str, function: Callable[..., T], *arguments: Any) -> T:
        answer: T = self.bounded(message)(part, function, *arguments)
        return answer

    async def check(self, message: Message, envelope: Envelope) -> Checked:
        """What a trusted verifier has written into the header stands in for our own checks."""
        if not self._verifiers:
            return {}, {}
        return self.call(message, "check", reported_facts, message, envelope, self._verifiers), {}

    async def score(self, message: Message, wanted: StretchesWanted) -> Result:
        return vote(self.snapshots.model, message, self.bounded(message), wanted)


def vote(model: Model | None, message: Message, call: Call, wanted: StretchesWanted) -> Result:
    return model.score(message, call, wanted) if model else Result.unscanned(VerdictReason.NO_MODEL)
