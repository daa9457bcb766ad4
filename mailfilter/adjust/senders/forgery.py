"""Mail whose `From` address is not what it claims to be."""

from collections.abc import Iterator

from mailfilter.adjust.adjustment import Adjustment, Effect
from mailfilter.adjust.senders.relation import Relation

_LAPSE = 2.5


def forgery(relation: Relation) -> Iterator[Adjustment]:
    sender, facts = relation.sender, relation.sender.facts
    if not sender.unauthenticated or relation.ourselves.is_inside(sender):
        return
    domain, policy = sender.address.rpartition("@")[2], facts.get("dmarc:policy")
    enforced = "dmarc:fail" in facts and policy in ("quarantine", "reject")
    if not (enforced or relation.ours or relation.lapsed):
        return
    if relation.passed_on:
        yield Adjustment(
            "forwarded",
            f"It did not authenticate as {domain}, but it came through a forwarder or mailing list that "
            f"{relation.recipient} uses, which explains that.",
        )
    elif relation.ours:
        yield Adjustment(
            "forged-own-domain",
            f"It claims to be from our own domain {domain}, but it came from outside and neither SPF nor "
            "DKIM vouches for it.",
            effect=Effect.SPAM,
        )
    elif enforced:
        yield Adjustment(
            "dmarc-fail",
            f"It claims to be from {domain} but fails DMARC, and that domain asks receivers to {policy} "
            "such mail.",
            effect=Effect.SPAM,
        )
    else:
        yield Adjustment(
            "stopped-authenticating",
            f"Mail from {domain} has always passed SPF or DKIM here, and this message does not.",
            _LAPSE,
        )
