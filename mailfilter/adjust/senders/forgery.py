"""Mail whose `From` address is not what it claims to be."""

import re
from collections.abc import Iterator

from mailfilter.adjust.adjustment import Adjustment, Effect
from mailfilter.adjust.senders.correspondence import is_true_bounce
from mailfilter.adjust.senders.relation import Relation
from mailfilter.mail.freemail import domain_of

_LAPSE = 2.5
_HOST = re.compile(r"@([\w.-]{1,255})")


def forgery(relation: Relation) -> Iterator[Adjustment]:
    sender, facts = relation.sender, relation.sender.facts
    ours = relation.once(_forged_own_domain, relation) if facts else ""
    if not (ours or sender.unauthenticated) or relation.ourselves.is_inside(sender):
        return
    domain, policy = ours or sender.address.rpartition("@")[2], facts.get("dmarc:policy")
    enforced = "dmarc:fail" in facts and policy in ("quarantine", "reject")
    if not (enforced or ours or relation.lapsed) or is_true_bounce(relation):
        return
    if relation.passed_on:
        yield Adjustment(
            "forwarded",
            f"It did not authenticate as {domain}, but it came through a forwarder or mailing list that "
            f"{relation.recipient} uses, which explains that.",
        )
    elif ours:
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


def _forged_own_domain(relation: Relation) -> str:
    """A domain of ours that `From` claims in vain. Of several authors, a reader may be shown any."""
    sender = relation.sender
    if relation.ours and sender.unauthenticated:
        return sender.address.rpartition("@")[2]
    if "from:ambiguous" not in sender.facts:
        return ""
    fields = " ".join(sender.message.headers.get("from", [])).lower()
    hosts = filter(relation.ourselves.owns, _HOST.findall(fields[:2000] + fields[-2000:]))
    return next((host for host in hosts if sender.lacks_proof_of(domain_of(host))), "")
