"""Mail from a stranger who borrows a name or a domain that the recipient trusts."""

import re
from collections.abc import Iterator

from mailfilter.adjust.adjustment import Adjustment, Effect
from mailfilter.adjust.senders.lookalikes import Likeness, ends, likeness
from mailfilter.adjust.senders.names import Name, read_name
from mailfilter.adjust.senders.relation import Relation
from mailfilter.adjust.senders.sightings import Kind
from mailfilter.mail.freemail import organisation_of

_KNOWN_NAME = 2.5
_OUR_NAME = 4.0
"""For our own address or domain in a stranger's. Fewer honest senders have cause to borrow these."""
_LOOKALIKE = {Likeness.MISSPELT: 4.5, Likeness.BORROWED: 2.0}
_ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w.-]{1,200}\w")


def borrowed_name(relation: Relation) -> Iterator[Adjustment]:
    """One of `own_people`, or somebody whom the recipient has written to, is named on another address."""
    sender, ourselves = relation.sender, relation.ourselves
    if relation.ours or not (ourselves.people or ourselves.registered_domains or relation.known):
        return
    shown = sender.message.sender_name[:200].lower()
    written = found[0] if "@" in shown and (found := _ADDRESS.search(shown)) else ""
    name = sender.name
    if "," in shown and name.person not in ourselves.people:  # It may be `Ann Lee, Acme`, not `Lee, Ann`.
        name = read_name(shown.replace(",", "|", 1))
    if person := ourselves.people.get(name.person) or ourselves.people_by_address.get(written):
        listed = ourselves.people_by_address.get(relation.address) and relation.credible
        colleague = sender.organisation == organisation_of(person.address) != ""
        if listed or (colleague and relation.credible) or relation.familiar or _through_list(relation):
            return
        sentence = f"It bears the name of our {person.name}, but it is from a stranger, {sender.address}."
        if _speaks_for(relation, name):
            yield Adjustment("known-name", sentence, _KNOWN_NAME)
        else:
            yield Adjustment("impersonation", sentence, effect=Effect.SPAM)
    elif written and ourselves.owns(written):
        if not ("via" in sender.name.aside or relation.familiar or _through_list(relation)):
            sentence = f"It shows our address {written} as its name, but it is from {sender.address}."
            yield Adjustment("known-name", sentence, _OUR_NAME)
    elif sender.name.is_full and not sender.name.aside:
        usual = relation.known.details(Kind.PERSON, relation.recipient, sender.name.person)
        if not usual or relation.address in usual or relation.familiar or _through_list(relation):
            return
        if not sender.organisation or sender.organisation not in map(organisation_of, usual):
            yield Adjustment(
                "known-name",
                f"{relation.recipient} knows the sender's name from {usual[0]}, but this message is from a "
                f"new address, {sender.address}.",
                _KNOWN_NAME,
            )


def lookalike(relation: Relation) -> Iterator[Adjustment]:
    """The sender's domain resembles ours, or one that the recipient has written to."""
    own, known = relation.ourselves.registered_domains, relation.known
    if relation.ours or not (own or known) or not (domain := relation.sender.organisation) or domain in own:
        return
    theirs = [each for end in ends(domain) for each in known.details(Kind.SPELLING, relation.recipient, end)]
    if domain in theirs:
        return
    alike = [(_LOOKALIKE[how], original) for original in own + theirs if (how := likeness(domain, original))]
    if not alike or relation.familiar or known.established(Kind.DOMAIN, relation.address.rpartition("@")[2]):
        return
    log_odds, original = max(alike)
    whose = f"which {relation.recipient} has written to"
    if original in own:
        # The same name under another suffix is often somebody else's honest domain, or our own.
        same = domain.partition(".")[0] == original.partition(".")[0]
        log_odds, whose = log_odds if same else max(log_odds, _OUR_NAME), "our own domain"
    yield Adjustment("look-alike", f"The sender's domain {domain} looks like {original}, {whose}.", log_odds)


def _through_list(relation: Relation) -> bool:
    """A list may put its own address in `From`, under the author's name."""
    return bool(relation.sender.message.header("list-post")) and relation.passed_on


def _speaks_for(relation: Relation, name: Name) -> bool:
    """Whether a service says that it writes for the person, as in `Ann Lee (Jira)` or `Ann Lee via Docs`."""
    sender = relation.sender
    if not sender.organisation or not name.aside:
        return False
    names_us = any(domain.partition(".")[0] in name.aside for domain in relation.ourselves.registered_domains)
    return "via" in name.aside or not (sender.unauthenticated or names_us)
