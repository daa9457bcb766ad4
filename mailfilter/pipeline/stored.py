"""Running the parts on many stored messages, one stage at a time."""

import types
from collections.abc import Generator

from mailfilter.mail.message import Message
from mailfilter.pipeline.parts import Parts
from mailfilter.processes import attempts
from mailfilter.scoring.calls import Call
from mailfilter.scoring.result import Result
from mailfilter.scoring.stretches import StretchesWanted


class StoredParts(Parts):
    """Messages that are judged together are all parsed, then all scored, and then all decided.

    That is quicker than one message after another, since a stage's code stays in the processor's caches.
    """

    def bounded(self, message: Message) -> Call:
        return attempts.bounded(message)

    async def score(self, message: Message, wanted: StretchesWanted) -> Result:
        await _let_others_catch_up()
        result = await super().score(message, wanted)
        await _let_others_catch_up()
        return result


@types.coroutine
def _let_others_catch_up() -> Generator[None, None, None]:
    yield
