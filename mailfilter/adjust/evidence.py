"""Built-in knowledge: what a message's traits add to the vote, and when the vote is not fit to junk it."""

from collections.abc import Iterator
from math import exp
from typing import TYPE_CHECKING, NamedTuple

from mailfilter.adjust.adjustment import Adjustment, Case
from mailfilter.adjust.kinds import SOUND, Profile
from mailfilter.adjust.senders.relation import Relation
from mailfilter.adjust.senders.reputation import is_unopposed
from mailfilter.api.features import token_ids
from mailfilter.scoring.experience import Experience
from mailfilter.scoring.result import log_odds_of

if TYPE_CHECKING:
    from mailfilter.adjust.snapshots import Snapshots

SURE_HAM = 0.002
"""Traits could hardly lift a lower vote to `spam`, so most good mail is spared the time that they take."""
_NAMED = 4
"""The most traits that a sentence names on each side."""


class _Weighed(NamedTuple):
    experience: Experience
    profile: Profile
    relation: Relation | None
    credit: float
    caveat: str
    weight: float
    log_odds: float
    """What the traits add to the vote."""
    may_be_padded: bool


def _weighed(case: Case, recipient: str, snapshots: "Snapshots") -> _Weighed | None:
    experience, vote = snapshots.model and snapshots.model.experience, case.result.score
    if not experience or vote is None or vote < SURE_HAM:
        return None
    profile = case.once(Profile.of, case.message)
    relation = Relation(case, recipient, snapshots.ourselves, snapshots.known) if case.facts else None
    credit, caveat = _credit(relation)
    weight = profile.weight(experience.weights, credit)
    log_odds = experience.trust * weight + experience.offsets[profile.kind]
    # The small print of a sound newsletter reads like spam too.
    padded = weight > SOUND and log_odds_of(vote) + log_odds < log_odds_of(case.result.threshold)
    return _Weighed(experience, profile, relation, credit, caveat, weight, log_odds, padded)


def may_be_padded(case: Case, recipient: str, snapshots: "Snapshots") -> bool:
    """Whether a stretch of the text could change the verdict. Voting on stretches takes time."""
    weighed = _weighed(case, recipient, snapshots)
    return weighed is not None and weighed.may_be_padded


def evidence(case: Case, recipient: str, snapshots: "Snapshots") -> Iterator[Adjustment]:
    if not (weighed := _weighed(case, recipient, snapshots)):
        return
    experience, profile, relation, credit, caveat, weight, log_odds, padded = weighed
    odds = log_odds_of(case.result.score or 0)
    stretch = log_odds_of(case.result.stretch or 0) - experience.stretch_discount
    if log_odds:
        yield Adjustment("traits", " ".join(_sentences(profile, experience, caveat)), log_odds)
    if padded and stretch + log_odds >= log_odds_of(case.result.threshold):
        sentence = "A stretch of its text is spam by itself, and the rest may be there to hide that."
        yield Adjustment("padding", sentence, stretch - odds)
        odds = stretch
    bar = experience.bars.get(profile.kind)
    if not credit or bar is None:
        return
    # This leaves the score between 0.5 and 0.63, and the sounder message lower.
    excess = odds + log_odds - exp(min(weight - bar, 0)) / 2
    if excess <= 0 or token_ids([case.message.sender]).item() in experience.spammers:
        return
    untaught = f"the filter has learned too few good {profile.kind} to call it spam."
    if weight < bar:
        yield Adjustment("untaught", f"It looks sound, and {untaught}", -excess)
    elif relation and profile.kind in experience.untaught and is_unopposed(relation):
        yield Adjustment("untaught", f"Its sender is established here, and {untaught}", -excess)


def _credit(relation: Relation | None) -> tuple[float, str]:
    """How much the traits that speak for the message count, since a forger can copy them all, and why."""
    if relation and not relation.credible:
        return 0.0, " That counts for nothing, since the sender seems to be forged."
    if relation and relation.sender.unauthenticated:
        return 0.5, " That counts half, since nothing proves the sender."
    return 1.0, ""


def _sentences(profile: Profile, experience: Experience, caveat: str) -> Iterator[str]:
    weighed = sorted([(experience.weights.get(trait.name, 0.0), trait.value) for trait in profile.traits])
    if offset := experience.offsets[profile.kind]:
        start = "higher" if offset > 0 else "lower"
        yield f"Going by this site's examples, {profile.kind} start from a {start} score than their vote."
    if good := [words for weight, words in weighed if weight < 0]:
        yield f"For it: {'; '.join(good[:_NAMED])}.{caveat}"
    if bad := [words for weight, words in reversed(weighed) if weight > 0]:
        yield f"Against it: {'; '.join(bad[:_NAMED])}."
