"""Running a message's checks side by side, under one deadline."""

import asyncio
import inspect
import logging
import re
import types
from collections.abc import Callable, Coroutine, Generator, Mapping
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, TypeAlias

from mailfilter import eager
from mailfilter.api.envelope import Envelope
from mailfilter.api.errors import ConfigError, cause
from mailfilter.api.facts import Facts
from mailfilter.api.roles import Check
from mailfilter.config import Config
from mailfilter.config.ensemble import Part
from mailfilter.dns.resolver import resolver_for
from mailfilter.mail.message import Message
from mailfilter.metrics.checks import COUNTED_FACTS, FACTS
from mailfilter.metrics.scoring import PART_FAILURES, PART_SECONDS
from mailfilter.pipeline.parts import Checked
from mailfilter.processes import troubles
from mailfilter.registry import Registry, split
from mailfilter.scoring.calls import PART_ERRORS

log = logging.getLogger(__name__)

LATE_IN_A_ROW = 3
"""A check that misses the deadline this often in a row counts as down."""
TRIALS = 4
TRIAL_SECONDS = 0.05
"""While a check is down, it runs on no more than TRIALS messages at once, and they wait only this long."""
TROUBLE_SECONDS = 300.0
MOST_FACTS = 50
VALUE_CHARACTERS = 1000
FACT_NAME = re.compile(r"[!-~]{1,100}")

Finder: TypeAlias = Callable[[Message, Envelope], Coroutine[Any, Any, Facts]]
"""A check, wherever it runs."""
Step: TypeAlias = Callable[..., Any]
"""Calls a function with its arguments, on behalf of one check."""


def configured(config: Config) -> list[Part]:
    checks = config.checks
    parts: list[Part] = ["authentication"] if config.dns.resolvers else []
    parts += [{"name": "client_list", "zone": zone.lower()} for zone in checks.client_lists]
    parts += [{"name": "link_list", "zone": zone.lower()} for zone in checks.link_lists]
    if clamd := checks.clamd:
        parts.append({"name": "clamav", "host": clamd.host, "port": clamd.port, "path": clamd.path})
    return [*parts, *[part for part in checks.plugins if part not in parts]]


def name_of(part: Part) -> str:
    """What the log and the metrics call a check. DNS lists are told apart by their zones."""
    name, options = split(part)
    return f"check:{name}:{options['zone']}" if "zone" in options else f"check:{name}"


def build(config: Config, registry: Registry, part: Part) -> Check:
    """The supervisor also builds each check, to verify it. So building must start no thread."""
    name, supplied = split(part)[0], {}
    if wanted := inspect.signature(registry.factory("check", name)).parameters.get("resolver"):
        if resolver := resolver_for(config):
            supplied["resolver"] = resolver
        elif wanted.default is wanted.empty:
            raise ConfigError(f"check {name} needs `dns.resolvers`")
    check: Check = registry.build("check", part, **supplied)
    return check


def verify(config: Config, registry: Registry) -> None:
    """Raises ConfigError if a configured check does not exist, or does not take its options."""
    for part in configured(config):
        try:
            build(config, registry, part)
        except ConfigError as error:
            raise ConfigError(f"{error} - at `checks.plugins`") from error


async def find(check: Check, message: Message, envelope: Envelope, step: Step) -> Facts:
    """A check's facts. Each stretch between its waits goes through `step`, to be bounded and blamed."""
    found = step(check, message, envelope)
    if inspect.isawaitable(found):
        found = await _stepwise(found.__await__(), step)
    facts: Facts = step(as_facts, found)
    return facts


@types.coroutine
def _stepwise(steps: Generator[Any, Any, Any], step: Step) -> Generator[Any, Any, Any]:
    resume: Callable[[Any], Any] = steps.send
    given: Any = None
    while True:
        try:
            waiting_for = step(resume, given)
        except StopIteration as finished:
            return finished.value
        try:
            resume, given = steps.send, (yield waiting_for)
        except BaseException as error:
            resume, given = steps.throw, error


def as_facts(found: Any) -> Facts:
    """Raises TypeError or ValueError if a check returned nonsense."""
    if isinstance(found, str | bytes):
        raise TypeError("expected a list of facts, not one string")
    named = found if isinstance(found, Mapping) else dict.fromkeys(found or (), "")
    if len(named) > MOST_FACTS:
        raise ValueError(f"a check may give {MOST_FACTS} facts at most")
    for name in named:
        if not (isinstance(name, str) and FACT_NAME.fullmatch(name)):
            raise ValueError(f"a fact's name is up to 100 ASCII characters without spaces, not {name!r:.60}")
    return {
        name: ("" if value is None else str(value))[:VALUE_CHARACTERS].encode(errors="replace").decode()
        for name, value in named.items()
    }


@dataclass(eq=False)
class ConfiguredCheck:
    """One configured check, and how it has fared lately."""

    part: str
    finder: Finder
    late: int = 0
    failed: int = 0
    tasks: set["asyncio.Task[Facts | str]"] = field(default_factory=set)

    @property
    def down(self) -> bool:
        return self.late >= LATE_IN_A_ROW

    def note_failure(self, late: bool) -> None:
        self.failed += 1
        self.late += late
        if late and self.late == LATE_IN_A_ROW:
            log.error("%s keeps missing `checks.timeout`, so mail no longer waits for it", self.part)
        if self.failed >= LATE_IN_A_ROW:
            # The cause may quote mail, which /healthz must not show.
            fault = "keeps missing `checks.timeout`" if self.down else "keeps failing"
            troubles.report(self.part, f"{self.part} {fault}", seconds=TROUBLE_SECONDS)

    def note_success(self) -> None:
        if self.down:
            log.info("%s answers again", self.part)
        self.failed = self.late = 0
        troubles.clear(self.part)


class Checks:
    def __init__(self, finders: list[tuple[str, Finder]], seconds: float) -> None:
        self._running = [ConfiguredCheck(*each) for each in finders]
        self._seconds = seconds
        for part, _ in finders:
            PART_FAILURES.labels(part)  # starts the series at zero

    def __bool__(self) -> bool:
        return bool(self._running)

    async def run(self, message: Message, envelope: Envelope) -> Checked:
        waited_for = [each for each in self._running if not each.down]
        trials = {
            each: self._start(each, message, envelope)
            for each in self._running
            if each.down and len(each.tasks) < TRIALS
        }
        tasks = {each: self._start(each, message, envelope) for each in waited_for[1:]}
        # The first needs no task of its own, and most sites have only that one.
        answers = {waited_for[0]: await self._attempt(waited_for[0], message, envelope)} if waited_for else {}
        for each, task in tasks.items():
            answers[each] = await task
        if trials:
            await asyncio.wait(trials.values(), timeout=TRIAL_SECONDS)
            answers |= {each: task.result() for each, task in trials.items() if task.done()}
        facts: dict[str, str] = {}
        failures = {}
        for each in self._running:
            found = answers.get(each, "it is not answering")
            if isinstance(found, str):
                failures[each.part] = found
            else:
                for name, value in found.items():
                    facts[name] = f"{facts[name]} {value}".strip() if name in facts else value
        for name in COUNTED_FACTS.intersection(facts):
            FACTS.labels(name).inc()
        return facts, failures

    def _start(
        self, check: ConfiguredCheck, message: Message, envelope: Envelope
    ) -> "asyncio.Task[Facts | str]":
        task = asyncio.create_task(self._attempt(check, message, envelope))
        check.tasks.add(task)
        task.add_done_callback(check.tasks.discard)
        return task

    async def _attempt(self, check: ConfiguredCheck, message: Message, envelope: Envelope) -> Facts | str:
        """The check's facts, or why there are none."""
        began = monotonic()
        found: Facts | str
        try:
            begun = eager.start(check.finder(message, envelope))
            found = await self._in_time(begun, began) if isinstance(begun, eager.Waiting) else begun
        except PART_ERRORS as error:
            found = cause(error)
        PART_SECONDS.labels(check.part).observe(seconds := monotonic() - began)
        if isinstance(found, str):
            # A look-up gives up a little before the deadline, and holds mail up just the same.
            check.note_failure(late=seconds > self._seconds / 2)
        elif check.failed:
            check.note_success()
        return found

    async def _in_time(self, waiting: eager.Waiting[Facts], began: float) -> Facts | str:
        """Only a check that waits gets a timer."""
        limit = asyncio.timeout(began + self._seconds - monotonic())
        try:
            async with limit:
                return await waiting
        except PART_ERRORS:
            if limit.expired():
                return f"took more than {self._seconds:g} s"
            raise
