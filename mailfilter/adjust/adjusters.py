"""Everything that may adjust a vote, in order of precedence."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from mailfilter.adjust.adjustment import Adjustment, Case, Effect
from mailfilter.adjust.corrections import deciding
from mailfilter.adjust.evidence import evidence
from mailfilter.adjust.personal import personal
from mailfilter.adjust.senders.judgement import judge_sender
from mailfilter.adjust.snapshots import Snapshots
from mailfilter.adjust.threats import threats
from mailfilter.mail.recipients import user_names

Adjuster: TypeAlias = Callable[[Case, str, Snapshots], Iterable[Adjustment]]
"""It is called once for each recipient, in lower case, or with an empty string if none is known."""


def corrected(case: Case, recipient: str, snapshots: Snapshots) -> Iterator[Adjustment]:
    """A person's label for a near-copy overrules the vote."""
    matches = case.once(snapshots.corrections.matches, case.message, case.facts)
    if matches and (correction := deciding(matches, recipient, snapshots.config.learning.agreeing_users)):
        if correction.user not in (None, *user_names(recipient)) and any(
            personal(case, recipient, snapshots)
        ):
            return  # The recipient's own wish outranks other users'.
        sentence = (
            f"{correction.user or 'The administrator'} labelled a near-copy of it as {correction.label}."
        )
        yield Adjustment("correction", sentence, effect=Effect(correction.label))


ADJUSTERS: tuple[Adjuster, ...] = (
    threats,
    corrected,
    personal,
    judge_sender,
    evidence,
)  # fmt: skip


def adjustments(case: Case, recipient: str, snapshots: Snapshots) -> tuple[Adjustment, ...]:
    return tuple([each for adjuster in ADJUSTERS for each in adjuster(case, recipient, snapshots)])
