"""What ClamAV and the DNS lists found."""

from collections.abc import Iterator

from mailfilter.adjust.adjustment import Adjustment, Case, Effect
from mailfilter.adjust.snapshots import Snapshots
from mailfilter.api.verdict import VerdictReason

LISTING_LOG_ODDS = 3.0
"""A listing takes a score of 0.5 to 0.95, but one of 0.01 only to 0.17. Lists do make mistakes."""


def threats(case: Case, recipient: str, snapshots: Snapshots) -> Iterator[Adjustment]:
    """A virus is spam. A listing is evidence, and counts once however many lists copy it from each other."""
    facts = case.facts
    if "virus" in facts:
        yield Adjustment(
            VerdictReason.VIRUS, f"The virus scanner found {facts['virus'] or 'a virus'}.", effect=Effect.SPAM
        )
    if "listed:client" in facts:
        zones = ", ".join(facts["listed:client"].split()) or "a DNS list"
        yield Adjustment("listed-client", f"The client's address is listed in {zones}.", LISTING_LOG_ODDS)
    if "listed:link" in facts:
        listings = ", ".join([each.replace("@", " in ") for each in facts["listed:link"].split()])
        yield Adjustment("listed-link", f"A link's domain is listed: {listings}.", LISTING_LOG_ODDS)
