"""Built-in knowledge: what a message's traits add to the vote, and when the vote is not fit to junk it."""

from collections.abc import Iterator
from math import exp
from typing import TYPE_CHECKING

from mailfilter.adjust.adjustment import Adjustment, Case
from mailfilter.adjust.kinds import SOUND, Profile
from mailfilter.adjust.senders.relation import Relation
from mailfilter.api.features import token_ids
from mailfilter.scoring.experience import Experience
from mailfilter.scoring.result import log_odds_of

if TYPE_CHECKING:
    from mailfilter.adjust.snapshots import Snapshots

SURE_HAM = 0.002
"""Traits could hardly lift a lower vote to `spam`, so most good mail is spared the time that they take."""
_NAMED = 4
"""The most traits that a sentence names on each side."""


def evidence(case: Case, recipient: str, snapshots: "Snapshots") -> Iterator[Adjustment]:
    experience, vote = snapshots.model and snapshots.model.experience, case.result.score
    if not experience or vote is None or vote < SURE_HAM:
        return
    profile = case.once(Profile.of, case.message)
    credit, caveat = _credit(case, recipient, snapshots)
    weight = profile.weight(experience.weights, credit)
    odds, stretch = log_odds_of(vote), log_odds_of(case.result.stretch or 0)
    if log_odds := experience.trust * weight + experience.offsets[profile.kind]:
        yield Adjustment("traits", " ".join(_sentences(profile, experience, caveat)), log_odds)
    # The small print of a sound newsletter reads like spam too.
    if weight > SOUND and odds + log_odds < log_odds_of(case.result.threshold) <= stretch + log_odds:
        sentence = "A stretch of its text is spam by itself, and the rest may be there to hide that."
        yield Adjustment("padding", sentence, stretch - odds)
        odds = stretch
    bar = experience.bars.get(profile.kind)
    if not credit or bar is None or weight >= bar:
        return
    # This leaves the score between 0.5 and 0.63, and the sounder message lower.
    excess = odds + log_odds - exp(weight - bar) / 2
    if excess > 0 and token_ids([case.message.sender]).item() not in experience.spammers:
        sentence = f"It looks sound, and the filter has learned too few good {profile.kind} to call it spam."
        yield Adjustment("untaught", sentence, -excess)


def _credit(case: Case, recipient: str, snapshots: "Snapshots") -> tuple[float, str]:
    """How much the traits that speak for the message count, since a forger can copy them all, and why."""
    if case.facts:
        relation = Relation(case, recipient, snapshots.ourselves, snapshots.known)
        if not relation.credible:
            return 0.0, " That counts for nothing, since the sender seems to be forged."
        if relation.sender.unauthenticated:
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
