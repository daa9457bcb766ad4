"""Thresholds and lists, by recipient, applied to a scan's result."""

from typing import NamedTuple

from mailfilter.api.verdict import Verdict
from mailfilter.config.policy import Party, PolicyConfig, RecipientPolicy
from mailfilter.mail.message import Message
from mailfilter.policy.decision import Action, Envelope
from mailfilter.policy.lists import Origin, PartyList, names_of
from mailfilter.scoring.result import Result

GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"
SEVERITY = {action: rank for rank, action in enumerate(Action)}
SUSPICION = {Verdict.HAM: 0, Verdict.UNSCANNED: 1, Verdict.UNSURE: 2, Verdict.SPAM: 3}


class Ruling(NamedTuple):
    action: Action
    verdict: Verdict
    reason: str
    threshold: float


class Terms:
    """One recipient's policy, from the levels that apply to them, nearest first."""

    def __init__(self, levels: list[RecipientPolicy]) -> None:
        def nearest(key: str) -> float | None:
            given = (getattr(level, key) for level in levels)
            value = next((value for value in given if value is not None), "never")
            return None if value == "never" else float(value)

        self.spam, self.quarantine, self.reject = nearest("spam"), nearest("quarantine"), nearest("reject")
        self.allow = PartyList([party for level in levels for party in level.allow])
        self.block = PartyList([party for level in levels for party in level.block])


class Rules:
    def __init__(self, config: PolicyConfig) -> None:
        self._verifiers = frozenset(name.lower() for name in config.trusted_authserv_ids)
        self._unscanned = Action(config.unscanned)
        self._default = Terms([config])
        levels = {str(Party(name)): level for name, level in config.recipients.items()}
        self._terms = {
            name: Terms([*(levels[wider] for wider in names_of(name) if wider in levels), config])
            for name in levels
        }

    def judge(
        self, message: Message, envelope: Envelope, recipients: tuple[str, ...], result: Result
    ) -> Ruling:
        """The mildest of the recipients' rulings: one reply and one set of headers must serve them all."""
        origin = Origin(message, envelope, self._verifiers)
        is_test = GTUBE in message.text
        if not self._terms or not recipients:
            return self._rule(self._default, origin, is_test, result, envelope.strongest)
        distinct = dict.fromkeys(map(self._terms_for, recipients))
        rulings = [self._rule(terms, origin, is_test, result, envelope.strongest) for terms in distinct]
        return min(rulings, key=lambda ruling: (SEVERITY[ruling.action], SUSPICION[ruling.verdict]))

    def _terms_for(self, recipient: str) -> Terms:
        return next((self._terms[name] for name in names_of(recipient) if name in self._terms), self._default)

    def _rule(self, terms: Terms, origin: Origin, is_test: bool, result: Result, strongest: Action) -> Ruling:
        threshold = result.threshold if terms.spam is None else terms.spam
        if terms.allow and terms.allow.holds(origin.client, origin.proven):
            return Ruling(Action.DELIVER, Verdict.HAM, "allow-list", threshold)
        if is_test or (terms.block and terms.block.holds(origin.client, origin.claimed)):
            action = _for_spam(terms.reject is not None, terms.quarantine is not None, strongest)
            return Ruling(action, Verdict.SPAM, "gtube" if is_test else "block-list", threshold)
        verdict = result.verdict(terms.spam)
        if verdict is Verdict.SPAM:
            reject = terms.reject is not None and result.may_reject(terms.reject)
            hold = terms.quarantine is not None and (result.score or 0.0) >= terms.quarantine
            action = _for_spam(reject, hold, strongest)
        else:
            action = self._unscanned if verdict is Verdict.UNSCANNED else Action.DELIVER
        return Ruling(action, verdict, "correction" if result.correction else result.reason, threshold)


def _for_spam(reject: bool, hold: bool, strongest: Action) -> Action:
    if reject and strongest is Action.REJECT:
        return Action.REJECT
    return Action.QUARANTINE if hold and strongest is not Action.TAG else Action.TAG
