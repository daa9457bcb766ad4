"""Mail that answers the recipient's own: from a correspondent, a reply, or a bounce."""

import re
from collections.abc import Iterator

from mailfilter.adjust.adjustment import Adjustment, Effect
from mailfilter.adjust.senders.relation import Relation
from mailfilter.adjust.senders.sender import message_ids
from mailfilter.adjust.senders.sightings import SITE, Kind
from mailfilter.mail.message import Message
from mailfilter.mail.recipients import mailbox, readable

_PROVEN = -3.0
_CLAIMED = -1.0
_FALSE_BOUNCE = 3.0
_MOST_IDS = 6
_RETURNED_ID = re.compile(rb"\nMessage-I[Dd]:\s{0,80}<([^<>\s]{1,250})>")
_FAILED_RECIPIENT = re.compile(rb"\n(?:Final|Original)-Recipient:[^;\n]{0,20};[ <]{0,9}([^<>\s]{1,250})")


def correspondent(relation: Relation) -> Iterator[Adjustment]:
    if not relation.correspondent:
        return
    wrote = f"{relation.recipient} has written to {relation.address}"
    if relation.sender.authenticated:
        yield Adjustment("correspondent", f"{wrote}, and the sender authenticated.", _PROVEN, Effect.NOT_SPAM)
    elif relation.credible and not (relation.ours or relation.sender.disowned):
        yield Adjustment("claimed-correspondent", f"{wrote}, but nothing proves the sender.", _CLAIMED)


def reply(relation: Relation) -> Iterator[Adjustment]:
    """A Message-ID may be public, so it proves a reply only from somebody whom the recipient wrote to."""
    sender, header = relation.sender, relation.sender.message.header
    quoted = message_ids(f"{header('references')[-1000:]} {header('in-reply-to')[:1000]}")[-_MOST_IDS:]
    if not _has_sent(relation, quoted) or not relation.credible:
        return
    answers = f"It answers a message that {relation.recipient} sent"
    if relation.correspondent or relation.wrote_to(sender.organisation) or relation.posts_to_list:
        yield Adjustment("reply", f"{answers}.", _PROVEN, Effect.NOT_SPAM)
    else:
        log_odds = _PROVEN if sender.authenticated else _CLAIMED
        yield Adjustment("claimed-reply", f"{answers}, but not from anybody whom they wrote to.", log_odds)


def bounce(relation: Relation) -> Iterator[Adjustment]:
    """A delivery report is judged by whether the recipient sent the message that it returns."""
    returned, failed = relation.once(_reported, relation.sender.message)
    if not returned:
        return
    # The mail server may have added the Message-ID after we saw the message, so the recipient counts too.
    wrote_to_failed = any(map(relation.wrote_to, failed))
    if _has_sent(relation, returned):
        if wrote_to_failed or not (relation.sender.envelope.sender or relation.sender.disowned):
            sentence = f"It reports on a message that {relation.recipient} sent."
            yield Adjustment("reply", sentence, _PROVEN, Effect.NOT_SPAM)
    elif not wrote_to_failed and relation.known.seen(Kind.SENDING, SITE, relation.recipient):
        sentence = f"It is a bounce of a message that {relation.recipient} never sent through us."
        yield Adjustment("false-bounce", sentence, _FALSE_BOUNCE)


def is_true_bounce(relation: Relation) -> bool:
    """Whether a mail server returns a message that the recipient sent. Few servers authenticate these."""
    sender = relation.sender
    if sender.envelope.sender or not sender.address.startswith(("mailer-daemon@", "postmaster@")):
        return False
    returned, _ = relation.once(_reported, sender.message)
    return "from:ambiguous" not in sender.facts and _has_sent(relation, returned)


def _reported(message: Message) -> tuple[list[str], list[str]]:
    """The Message-IDs that a delivery report returns, and the recipients whom they did not reach."""
    reports = "delivery-status" in message.header("content-type").lower()
    if not (reports or message.sender.startswith("mailer-daemon@")):
        return [], []
    body = message.scanned.partition(b"\n\n")[2]
    ids, recipients = (
        [readable(each) for each in field.findall(body)[:_MOST_IDS]]
        for field in (_RETURNED_ID, _FAILED_RECIPIENT)
    )
    return ids, list(map(mailbox, recipients))


def _has_sent(relation: Relation, ids: list[str]) -> bool:
    return any(relation.known.seen(Kind.SENT, relation.recipient, each) for each in set(ids))
