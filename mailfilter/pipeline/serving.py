"""Running the parts in a worker: built-in ones on its own loop, and plugins' in helper processes."""

from collections.abc import Iterator
from functools import partial
from time import monotonic
from typing import Any

from mailfilter.adjust.snapshots import Snapshots
from mailfilter.api.envelope import Envelope
from mailfilter.api.facts import Facts
from mailfilter.api.roles import Check
from mailfilter.config.ensemble import EnsembleConfig
from mailfilter.mail.message import Message
from mailfilter.metrics.scoring import PART_FAILURES, PART_SECONDS
from mailfilter.pipeline import checks
from mailfilter.pipeline.helpers import Helpers
from mailfilter.pipeline.parts import Checked, Parts
from mailfilter.policy.authentication import with_doubt
from mailfilter.processes.killers import killers_of
from mailfilter.processes.nursery import Nursery
from mailfilter.processes.vitals import BEAT, Vitals
from mailfilter.processes.watch import Watch
from mailfilter.registry import split
from mailfilter.scoring.calls import Call
from mailfilter.scoring.model import Model
from mailfilter.scoring.result import Result
from mailfilter.scoring.stretches import StretchesWanted


class ServingParts(Parts):
    """Make it once the worker's loop is running. It needs a `nursery` if any plugin is installed."""

    def __init__(self, snapshots: Snapshots, vitals: Vitals, nursery: Nursery | None) -> None:
        config = snapshots.config
        self._watch = Watch(vitals, config.plugins.timeout, _observe)
        super().__init__(snapshots, self._watch)
        self._vitals, self._killers, self._nursery = vitals, killers_of(config.state), nursery
        self._scorers = Helpers(nursery, _observe) if nursery else None
        self._apart: tuple[str, bool] = "", False
        self.checks = checks.Checks(list(self._finders()), config.checks.timeout)
        for part in _part_names(config.ensemble):
            PART_SECONDS.labels(part)  # starts both series at zero
            PART_FAILURES.labels(part)

    def bounded(self, message: Message) -> Call:
        self._vitals.numbers[BEAT] = monotonic()  # a long queue of slow messages is not a stuck loop
        self._watch.take_up(message, self._killers)
        return self._watch

    async def check(self, message: Message, envelope: Envelope) -> Checked:
        found, failures = await self.checks.run(message, envelope) if self.checks else ({}, {})
        if self.snapshots.config.dns.resolvers:
            return with_doubt(message, found), failures
        reported, _ = await super().check(message, envelope)
        return {**reported, **found}, failures

    async def score(self, message: Message, wanted: StretchesWanted) -> Result:
        self.snapshots.refresh_if_stale()
        if self._scorers and (model := self.snapshots.model) and self._has_plugins(model):
            return await self._scorers.score(message)  # A helper cannot ask, so it reads the stretches.
        return await super().score(message, wanted)

    def _has_plugins(self, model: Model) -> bool:
        if self._apart[0] != model.version:
            self._apart = model.version, self.snapshots.runs_plugins
        return self._apart[1]

    def _finders(self) -> Iterator[tuple[str, checks.Finder]]:
        config, registry = self.snapshots.config, self.snapshots.registry
        for number, part in enumerate(checks.configured(config)):
            name = checks.name_of(part)
            if self._nursery and not registry.is_built_in("check", part):
                yield name, partial(Helpers(self._nursery, _ignore).find, number)
            else:
                yield name, partial(self._find_here, name, checks.build(config, registry, part))

    async def _find_here(self, name: str, check: Check, message: Message, envelope: Envelope) -> Facts:
        def step(*call: Any) -> Any:
            self.bounded(message)  # other messages have had their turn since the last step
            return self._watch(name, *call, timed=False)

        return await checks.find(check, message, envelope, step)


def _observe(part: str, seconds: float) -> None:
    PART_SECONDS.labels(part).observe(seconds)


def _ignore(part: str, seconds: float) -> None:
    """A check is timed where it is awaited."""


def _part_names(config: EnsembleConfig) -> Iterator[str]:
    yield from ("parse", "decide", f"combiner:{split(config.combiner)[0]}")
    for name, member in config.all_members().items():
        yield f"member:{name}"
        yield from (f"extractor:{split(extractor)[0]}" for extractor in member.extractors)
