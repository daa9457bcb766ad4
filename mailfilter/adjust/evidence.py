"""Built-in knowledge: what a message's traits add to the vote, and when the vote is not fit to junk it."""

from collections.abc import Iterator
from math import exp

from mailfilter.adjust.adjustment import Adjustment, Case
from mailfilter.adjust.kinds import Profile
from mailfilter.adjust.snapshots import Snapshots
from mailfilter.api.features import token_ids
from mailfilter.scoring.experience import Experience
from mailfilter.scoring.result import log_odds_of

SURE_HAM = 0.002
"""Traits could hardly lift a lower vote to `spam`, so most good mail is spared the time that they take."""
_NAMED = 4
"""The most traits that a sentence names on each side."""


def evidence(case: Case, recipient: str, snapshots: Snapshots) -> list[Adjustment]:
    experience, vote = snapshots.model and snapshots.model.experience, case.result.score
    if not experience or vote is None or vote < SURE_HAM:
        return []
    return case.once(_weighed, case, experience, log_odds_of(vote))


def _weighed(case: Case, experience: Experience, vote: float) -> list[Adjustment]:
    profile, weights = Profile.of(case.message), experience.weights
    if forged := "dmarc:fail" in case.facts:
        # A forger can copy all that speaks for the real sender's mail.
        profile = profile._replace(traits=[each for each in profile.traits if weights.get(each.name, 0) > 0])
    weight = profile.weight(weights)
    log_odds = experience.trust * weight + experience.offsets[profile.kind]
    found = [Adjustment("traits", " ".join(_sentences(profile, experience)), log_odds)] if log_odds else []
    bar = experience.bars.get(profile.kind)
    if forged or bar is None or weight >= bar:
        return found
    # This leaves the score between 0.5 and 0.63, and the sounder message lower.
    excess = vote + log_odds - exp(weight - bar) / 2
    if excess > 0 and token_ids([case.message.sender]).item() not in experience.spammers:
        sentence = (
            f"It looks sound, and the filter has learned too few good {profile.kind} to call it spam. "
            "Teach it some."
        )
        found.append(Adjustment("untaught", sentence, -excess))
    return found


def _sentences(profile: Profile, experience: Experience) -> Iterator[str]:
    weighed = sorted([(experience.weights.get(trait.name, 0.0), trait.value) for trait in profile.traits])
    yield f"It is weighed as this site's {profile.kind} are."
    if good := [words for weight, words in weighed if weight < 0]:
        yield f"For it: {'; '.join(good[:_NAMED])}."
    if bad := [words for weight, words in reversed(weighed) if weight > 0]:
        yield f"Against it: {'; '.join(bad[:_NAMED])}."
