"""Scanning inside a worker: each part is bounded, timed, and noted where the supervisor can see it."""

from collections.abc import Callable, Iterator
from time import monotonic
from typing import Any

from mailfilter.adjust.snapshots import Snapshots
from mailfilter.api.errors import MailfilterError, cause
from mailfilter.config import Config
from mailfilter.config.ensemble import EnsembleConfig
from mailfilter.mail.message import Message
from mailfilter.metrics.instruments import Series
from mailfilter.metrics.scoring import PART_FAILURES, PART_SECONDS
from mailfilter.processes.blame import Blame
from mailfilter.processes.vitals import BEAT, HEAD_BYTES, MODEL, PART, PART_STARTED, Vitals, padded
from mailfilter.registry import Registry, split
from mailfilter.scoring.calls import PART_ERRORS, Deadline
from mailfilter.scoring.result import Result

FRESH_SECONDS = 0.02
"""No message is scanned with a model that was replaced longer ago than this."""


class Scanner:
    def __init__(self, config: Config, registry: Registry, vitals: Vitals, blame: Blame) -> None:
        self._live = Snapshots(config, registry)
        self._deadline = Deadline(config.plugins.timeout)
        self._vitals, self._blame = vitals, blame
        self._numbers, self._texts = vitals.numbers, vitals.texts
        self._suspect: bytes | None = None
        self._parts: dict[str, tuple[bytes, Series]] = {}
        for part in _part_names(config.ensemble):
            self._meet(part)
        self._stale_at = 0.0

    def refresh(self) -> None:
        """Swap in a new model or corrections, if there are any."""
        self._live.refresh()
        self._vitals.note(MODEL, self._live.model.version if self._live.model else "")
        self._stale_at = monotonic() + FRESH_SECONDS

    def scan(self, message: Message, recipients: tuple[str, ...]) -> Result:
        self._numbers[BEAT] = now = monotonic()  # a long queue of slow messages is not a stuck loop
        if now > self._stale_at:
            self.refresh()
        head = bytes(message.raw[:HEAD_BYTES])
        self._vitals.note_message(head)
        self._suspect = self._blame.suspect(head)
        return self._live.scan(message, recipients, self._call)

    def _call(self, part: str, function: Callable[..., Any], /, *arguments: Any) -> Any:
        if self._suspect and self._blame.blames(self._suspect, part):
            raise MailfilterError("skipped: a worker was lost while it ran on this message")
        self._texts[PART], seconds = self._parts.get(part) or self._meet(part)
        self._numbers[PART_STARTED] = started = monotonic()
        try:
            return self._deadline(part, function, *arguments)
        except PART_ERRORS:
            raise
        except BaseException as error:  # no signal raises one in a worker, so it is the part's own doing
            raise MailfilterError(cause(error)) from error
        finally:
            self._numbers[PART_STARTED] = 0.0
            seconds.observe(monotonic() - started)

    def _meet(self, part: str) -> tuple[bytes, Series]:
        PART_FAILURES.labels(part)  # starts the series at zero
        self._parts[part] = padded(part), PART_SECONDS.labels(part)
        return self._parts[part]


def _part_names(config: EnsembleConfig) -> Iterator[str]:
    yield f"combiner:{split(config.combiner)[0]}"
    for name, member in config.all_members().items():
        yield f"member:{name}"
        yield from (f"extractor:{split(extractor)[0]}" for extractor in member.extractors)
