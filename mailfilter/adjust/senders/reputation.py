"""What people's labels, and time, say of a proven sender."""

from collections.abc import Iterator

from mailfilter.adjust.adjustment import Adjustment
from mailfilter.adjust.senders.relation import Relation
from mailfilter.adjust.senders.sightings import SITE, Kind, identities

_WEIGHTS = {Kind.ADDRESS: 4.0, Kind.LIST: 1.0, Kind.DOMAIN: 3.0, Kind.NETWORK: 1.5}
"""The most log-odds that labels can give. A list or a network carries many people's mail."""
_FEWEST_LABELS = {Kind.ADDRESS: 1, Kind.LIST: 3, Kind.DOMAIN: 3, Kind.NETWORK: 3}
_ESTABLISHED = -1.0
_ESTABLISHED_HAM = 5
"""People seldom label good mail, so a long stay counts as this many labels."""


def reputation(relation: Relation) -> Iterator[Adjustment]:
    """The narrowest identity that has a record speaks, and no other."""
    sender, known = relation.sender, relation.known
    for kind, _, name, _ in relation.once(identities, sender):
        if kind is Kind.DOMAIN and not sender.organisation:
            continue
        ham, spam = known.labelled(kind, SITE, name)
        seen = None if kind is Kind.NETWORK else known.seen(kind, SITE, name)
        if ham + spam >= _FEWEST_LABELS[kind]:
            if kind is Kind.NETWORK and (relation.ourselves.is_inside(sender) or relation.passed_on):
                return  # A gateway or a forwarder is not to blame for what it passes on.
            good = ham + (_ESTABLISHED_HAM if seen and seen.established else 0)
            yield Adjustment(
                "reputation",
                f"Of the mail from the {kind} {name}, people here have labelled {ham} ham and {spam} spam.",
                round(_WEIGHTS[kind] * (spam - good) / (spam + good + 1), 2),
            )
            return
        if seen and seen.established and kind is not Kind.LIST:
            sentence = f"The {kind} {name} has sent authenticated mail here for {seen.days} days."
            yield Adjustment("established", sentence, _ESTABLISHED)
            return


def is_unopposed(relation: Relation) -> bool:
    """Whether the proven sender is established here, and people have not junked its mail."""
    sender, known = relation.sender, relation.known
    for kind, _, name, _ in relation.once(identities, sender):
        if kind is Kind.ADDRESS or (kind is Kind.DOMAIN and sender.organisation):
            if known.junked(kind, name):
                return False
            if known.established(kind, name):
                return True
    return False
