"""The administrator's rules: conditions with an action. They decide, and do not vote."""

import fnmatch
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from mailfilter.adjust.adjustment import Case
from mailfilter.adjust.parties import PartyList
from mailfilter.config.policy import Conditions, RuleConfig
from mailfilter.policy.decision import Action
from mailfilter.policy.lists import Senders

RULE = "rule:"
"""What starts the reason of a decision that a rule made. The rule's name follows."""
_LONGEST_VALUE = 2000
_MOST_VALUES = 1000


class Candidate(NamedTuple):
    """A message for one recipient, as conditions see it."""

    case: Case
    senders: Senders
    recipient: str
    score: float | None


Test = Callable[[Candidate], object]


class PolicyRule:
    def __init__(self, config: RuleConfig) -> None:
        self.reason = RULE + config.name
        self.action = Action(config.action)
        self._outbound = config.outbound
        spares = self.action is Action.DELIVER
        # Anybody can claim to be a sender, so a claim never spares a message. Our own users have logged in.
        self._conditions = list(_tests(config, proven=spares and not config.outbound))
        proven = not (spares or config.outbound)
        self._exceptions = list(_tests(config.unless, proven=proven)) if config.unless else []

    def matches(self, candidate: Candidate) -> bool:
        if candidate.case.envelope.outbound != self._outbound:
            return False
        if self._exceptions and not candidate.case.message.raw:
            return False  # The message could not be read, so we cannot tell that no exception holds.
        if not all(test(candidate) for test in self._conditions):
            return False
        return not (self._exceptions and all(test(candidate) for test in self._exceptions))


def _tests(given: Conditions, *, proven: bool) -> Iterator[Test]:
    clients, senders, recipients = (
        PartyList(list(each)) for each in (given.client, given.sender, given.recipient)
    )
    if clients:
        yield lambda it: clients.entry_for(it.senders.client, [it.case.envelope.client_name])
    if senders:
        yield lambda it: senders.entry_for(None, it.senders.proven if proven else it.senders.claimed)
    if recipients:
        yield lambda it: recipients.entry_for(None, [it.recipient])
    if (least := given.score_from) is not None:
        yield lambda it: it.score is not None and it.score >= least
    if (bound := given.score_below) is not None:
        yield lambda it: it.score is not None and it.score < bound
    texts: list[tuple[tuple[str, ...], Callable[[Case], Iterable[str]]]] = [
        (given.helo, lambda case: filter(None, [case.envelope.helo])),
        (given.user, lambda case: filter(None, [case.envelope.user])),
        (
            given.attachment_name,
            lambda case: (each.filename.rstrip(". ") for each in case.message.attachments),
        ),
        (given.attachment_type, lambda case: (each.mimetype for each in case.message.attachments)),
    ]
    yield from (_matching(patterns, values) for patterns, values in texts if patterns)
    yield from (_header(name.lower(), patterns) for name, patterns in given.headers.items())
    yield from (_fact(*fact.lower().partition("=")[::2]) for fact in given.facts)


def _header(name: str, patterns: str | tuple[str, ...]) -> Test:
    def values(case: Case) -> list[str]:
        return case.message.headers.get(name, [])[:_MOST_VALUES]

    return _matching([patterns] if isinstance(patterns, str) else patterns, values)


def _fact(name: str, pattern: str) -> Test:
    if not pattern:
        return lambda it: name in it.case.facts
    return _matching([pattern], lambda case: case.facts.get(name, "").split())


def _matching(patterns: Iterable[str], values: Callable[[Case], Iterable[str]]) -> Test:
    """Whether any pattern covers the whole of any value. A bracket stands for itself, as in `[SPAM]*`."""
    translated = [fnmatch.translate(each.replace("[", "[[]")) for each in patterns]
    pattern = re.compile("|".join(translated) or "(?!)", re.I)

    def holds(case: Case) -> bool:
        return any(pattern.match(_shortened(value.strip())) for value in values(case))

    return lambda it: it.case.once(holds, it.case)


def _shortened(value: str) -> str:
    """Both ends are kept, so that padding cannot hide an extension."""
    half = _LONGEST_VALUE // 2
    return value if len(value) <= _LONGEST_VALUE else value[:half] + value[-half:]
