"""The adjuster that weighs all that is known of a message's sender."""

from collections.abc import Iterator

from mailfilter.adjust.adjustment import Adjustment, Case, Effect
from mailfilter.adjust.senders.correspondence import bounce, correspondent, reply
from mailfilter.adjust.senders.forgery import forgery
from mailfilter.adjust.senders.impersonation import borrowed_name, lookalike
from mailfilter.adjust.senders.programs import hidden_program
from mailfilter.adjust.senders.relation import Relation
from mailfilter.adjust.senders.reputation import reputation
from mailfilter.adjust.senders.sender import sender_of
from mailfilter.adjust.senders.sightings import SITE, Kind, Sighting, of_received, of_sent
from mailfilter.adjust.snapshots import Snapshots
from mailfilter.mail.recipients import mailbox


def judge_sender(case: Case, recipient: str, snapshots: Snapshots) -> Iterator[Adjustment]:
    ourselves = snapshots.ourselves
    grounds = case.facts or snapshots.known or ourselves.people or ourselves.registered_domains
    if case.envelope.outbound or not (grounds or case.message.attachments):
        return
    relation = Relation(case, recipient, ourselves, snapshots.known)
    yield from forgery(relation)
    yield from (borrowed := [*borrowed_name(relation), *lookalike(relation)])
    suspect = case.message.attachments and _is_stranger(relation)
    if suspect and (program := case.once(hidden_program, case.message)):
        sentence = f"It is from a stranger, and the attachment {program}."
        yield Adjustment("disguised-program", sentence, effect=Effect.SPAM)
    if relation.known:
        # A reply usually comes from a correspondent, so only the stronger of the two counts.
        ties = [*correspondent(relation), *reply(relation)]
        if borrowed:  # Whoever hijacks a thread quotes its Message-ID.
            ties = [each for each in ties if each.effect is Effect.NOT_SPAM]
        yield from sorted(ties, key=lambda each: (each.effect is Effect.NONE, each.log_odds))[:1]
        yield from bounce(relation)
        yield from reputation(relation)


def sightings_of(case: Case, *, condemned: bool) -> tuple[Sighting, ...]:
    """What the message teaches. One that is `condemned` by more than its score earns its sender nothing."""
    envelope = case.envelope
    if envelope.outbound and envelope.sender:
        owners = {mailbox(envelope.sender), mailbox(case.message.sender)} - {""}
        found = [each for owner in owners for each in of_sent(case.message, owner, envelope.recipients)]
        return *found, *(Sighting(Kind.SENDING, SITE, owner) for owner in owners)
    if envelope.outbound or not case.facts:
        return ()
    found = of_received(sender_of(case), [mailbox(each) for each in envelope.recipients])
    return tuple([each for each in found if not condemned or each.kind is Kind.LAPSE])


def _is_stranger(relation: Relation) -> bool:
    sender = relation.sender
    colleague = relation.ours and (sender.authenticated or relation.ourselves.is_inside(sender))
    return not (colleague or relation.familiar)
