"""Rules, lists and thresholds, by recipient, applied to a vote and its adjustments."""

from msgspec.structs import replace

from mailfilter.adjust.adjustment import Adjustment, Case, Effect
from mailfilter.adjust.listings import Listings
from mailfilter.adjust.parties import PartyList
from mailfilter.api.verdict import Verdict, VerdictReason
from mailfilter.config.policy import Party, PolicyConfig, RecipientPolicy
from mailfilter.mail.recipients import names_of
from mailfilter.policy.decision import Action, Ruling
from mailfilter.policy.lists import Senders
from mailfilter.policy.rules import RULE, Candidate, PolicyRule
from mailfilter.scoring.result import shifted, verdict_at

GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"
SEVERITY = {action: rank for rank, action in enumerate(Action)}
SUSPICION = {Verdict.HAM: 0, Verdict.UNSCANNED: 1, Verdict.UNSURE: 2, Verdict.SPAM: 3}
_RULED = {
    Action.DELIVER: Verdict.HAM,
    Action.TAG: Verdict.SPAM,
    Action.QUARANTINE: Verdict.SPAM,
    Action.REJECT: Verdict.SPAM,
}
"""The verdict that goes with a rule's action."""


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


class Policy:
    def __init__(self, config: PolicyConfig, listings: Listings) -> None:
        self._listings = listings
        self._unscanned = Action(config.unscanned)
        self._outbound_spam = Action(config.outbound.spam)
        self._rules = [PolicyRule(each) for each in config.rules]
        self._default = Terms([config])
        levels = {str(Party(name)): level for name, level in config.recipients.items()}
        self._terms = {
            name: Terms([*(levels[wider] for wider in names_of(name) if wider in levels), config])
            for name in levels
        }

    def rule(
        self, case: Case, recipient: str, adjustments: tuple[Adjustment, ...], strongest: Action
    ) -> Ruling:
        """Rules come first, then the lists, then an adjustment that settles the verdict, and the score."""
        terms, result = self._terms_for(recipient), case.result
        threshold = result.threshold if terms.spam is None else terms.spam
        score = result.score
        if score is not None and (log_odds := sum([each.log_odds for each in adjustments])):
            score = shifted(score, log_odds)
        rule = self._matching(case, recipient, score) if self._rules else None
        if rule and "virus" not in case.facts:
            action = _within_reach(rule.action, strongest, case.envelope.outbound)
            verdict = _RULED.get(rule.action) or verdict_at(score, threshold)
            return Ruling(action, verdict, rule.reason, score, threshold, adjustments)
        if case.envelope.outbound:
            return self._for_outbound(case, score, threshold, adjustments, strongest)
        if listed := self._listed(terms, case):
            verdict, reason, entry = listed
            action = Action.DELIVER
            if verdict is Verdict.SPAM:
                action = _for_spam(terms.reject is not None, terms.quarantine is not None, strongest)
            if rule:  # It is a virus. A rule may treat that more strictly, but never more mildly.
                action = max(
                    action, _within_reach(rule.action, strongest, outbound=False), key=SEVERITY.__getitem__
                )
            return Ruling(action, verdict, reason, score, threshold, adjustments, entry)
        verdict, why = _settled(verdict_at(score, threshold), result.reason, adjustments)
        if verdict is Verdict.SPAM:
            # Only the vote is calibrated well enough to reject on, so it must reach the threshold too.
            reject = (
                terms.reject is not None and result.may_reject(terms.reject) and (score or 0) >= terms.reject
            )
            hold = terms.quarantine is not None and (score or 0) >= terms.quarantine
            action = _for_spam(reject, hold, strongest)
        else:
            action = self._unscanned if verdict is Verdict.UNSCANNED else Action.DELIVER
        return Ruling(action, verdict, why, score, threshold, adjustments)

    def _matching(self, case: Case, recipient: str, score: float | None) -> PolicyRule | None:
        candidate = Candidate(case, self._senders(case), recipient, score)
        return next((rule for rule in self._rules if rule.matches(candidate)), None)

    def _for_outbound(
        self,
        case: Case,
        score: float | None,
        threshold: float,
        adjustments: tuple[Adjustment, ...],
        strongest: Action,
    ) -> Ruling:
        """It is judged, so that a compromised account shows, but it is never tagged or held."""
        verdict, reason = _settled(verdict_at(score, threshold), case.result.reason, adjustments)
        if GTUBE in case.message.text:
            verdict, reason = Verdict.SPAM, VerdictReason.GTUBE
        actions = {Verdict.SPAM: self._outbound_spam, Verdict.UNSCANNED: self._unscanned}
        wanted = Action.REJECT if "virus" in case.facts else actions.get(verdict, Action.DELIVER)
        action = _within_reach(wanted, strongest, outbound=True)
        reason = VerdictReason.OUTBOUND if reason == VerdictReason.VOTE else reason
        return Ruling(action, verdict, reason, score, threshold, adjustments)

    def _senders(self, case: Case) -> Senders:
        return case.once(Senders, case.message, case.envelope, case.facts)

    def _terms_for(self, recipient: str) -> Terms:
        if not self._terms:
            return self._default
        return next((self._terms[name] for name in names_of(recipient) if name in self._terms), self._default)

    def _listed(self, terms: Terms, case: Case) -> tuple[Verdict, str, str] | None:
        if "virus" in case.facts:  # an allowed sender's machine can be infected too
            return Verdict.SPAM, VerdictReason.VIRUS, ""
        console = self._listings
        if terms.allow or terms.block or console.allow or console.block:
            senders = self._senders(case)
            for allow in filter(None, (terms.allow, console.allow)):
                if entry := allow.entry_for(senders.client, senders.proven):
                    return Verdict.HAM, VerdictReason.ALLOW_LIST, entry
            for block in filter(None, (terms.block, console.block)):
                if entry := block.entry_for(senders.client, senders.claimed):
                    return Verdict.SPAM, VerdictReason.BLOCK_LIST, entry
        return (Verdict.SPAM, VerdictReason.GTUBE, "") if GTUBE in case.message.text else None


def mildest(rulings: list[Ruling]) -> Ruling:
    """One reply and one set of headers must serve all the recipients."""
    if len(rulings) == 1:
        return rulings[0]
    chosen = min(rulings, key=lambda ruling: (SEVERITY[ruling.action], SUSPICION[ruling.verdict]))
    if chosen.action is Action.QUARANTINE:  # the reason decides whether its recipients may release it
        ordered = next((ruling for ruling in rulings if is_ordered(ruling.reason)), chosen)
        return replace(ordered, action=chosen.action)
    return chosen


def is_ordered(reason: str) -> bool:
    """Whether the administrator's rule or block list gave this reason."""
    return reason.startswith(RULE) or reason == VerdictReason.BLOCK_LIST


def _settled(verdict: Verdict, reason: str, adjustments: tuple[Adjustment, ...]) -> tuple[Verdict, str]:
    """The score's verdict and its reason, unless an adjustment overrules them."""
    for each in adjustments:
        if each.effect is Effect.HAM or each.effect is Effect.SPAM:
            return Verdict(each.effect), each.name
    for each in adjustments:
        if each.effect is Effect.NOT_SPAM and verdict is Verdict.SPAM:
            return Verdict.UNSURE, each.name
    return verdict, reason


def _within_reach(action: Action, strongest: Action, outbound: bool) -> Action:
    """The action, or the strongest that the front end can take. Outbound mail is let go instead."""
    if SEVERITY[action] <= SEVERITY[strongest]:
        return action
    return Action.DELIVER if outbound else strongest


def _for_spam(reject: bool, hold: bool, strongest: Action) -> Action:
    if reject and strongest is Action.REJECT:
        return Action.REJECT
    return Action.QUARANTINE if hold and strongest is not Action.TAG else Action.TAG
