"""What a message teaches about who writes to whom. No score has a part in it."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from mailfilter.adjust.senders.lookalikes import ends
from mailfilter.adjust.senders.names import read_name
from mailfilter.adjust.senders.sender import Sender, message_ids
from mailfilter.durations import DAY
from mailfilter.mail.addresses import NamedAddress
from mailfilter.mail.freemail import organisation_of
from mailfilter.mail.message import Message
from mailfilter.mail.recipients import mailbox

SITE = ""
"""The owner of what holds for all users."""
_MOST_RECIPIENTS = 100
"""Mail to more people than this is a circular, and makes no correspondents."""
_LONGEST = 300


class Kind(StrEnum):
    WROTE_TO = "wrote-to"
    """The owner wrote to this address, or to somebody in this organisation."""
    SENT = "sent"
    """The owner sent the message with this Message-ID."""
    SENDING = "sending"
    """The owner's outbound mail passes through us, so we know what they have not sent."""
    PERSON = "person"
    """The owner knows this name. The detail is the address that goes with it."""
    SPELLING = "spelling"
    """A domain that the owner wrote to begins or ends like this. The detail is the domain."""
    ROUTE = "route"
    """The owner gets mail through this list or forwarder."""
    ADDRESS = "address"
    """This address authenticated, as did the next two."""
    DOMAIN = "domain"
    LIST = "list"
    NETWORK = "network"
    LAPSE = "lapse"
    """Mail from this domain was checked and did not authenticate."""

    @property
    def lifetime(self) -> float:
        """Seconds from the last sighting until it is forgotten."""
        return DAY * _DAYS.get(self, 90)


_DAYS = {Kind.WROTE_TO: 1095, Kind.PERSON: 1095, Kind.SPELLING: 1095, Kind.SENDING: 30, Kind.DOMAIN: 400}


class Sighting(NamedTuple):
    kind: Kind
    owner: str
    name: str
    detail: str = ""

    @property
    def is_storable(self) -> bool:
        return 0 < len(self.name) <= _LONGEST >= len(self.owner + self.detail) and "".join(self).isprintable()


def of_sent(message: Message, owner: str, recipients: Sequence[str]) -> list[Sighting]:
    """What a message that `owner` sent teaches. An automatic reply makes no correspondents."""
    found = [Sighting(Kind.SENT, owner, each) for each in own_id(message)]
    automatic = message.header("auto-submitted").strip().lower().startswith("auto-replied")
    if not automatic and len(recipients) <= _MOST_RECIPIENTS:
        names = {each.address: each.name for each in addressees(message)}
        for address in map(str.lower, recipients):
            found += _of_correspondent(owner, mailbox(address), names.get(address, ""))
    return found


def of_received(sender: Sender, owners: list[str]) -> list[Sighting]:
    """What an inbound message teaches, if it was checked."""
    found = _authenticated(sender)
    if sender.unauthenticated:
        found.append(Sighting(Kind.LAPSE, SITE, sender.address.rpartition("@")[2]))
    # A network proves itself a forwarder only by passing on mail whose signature holds.
    forwarded = sender.authenticated and "dkim:pass" in sender.facts
    if sender.route and (forwarded or "spf:pass" in sender.facts or sender.mailing_list):
        found += [Sighting(Kind.ROUTE, owner, sender.route) for owner in owners[:_MOST_RECIPIENTS]]
    return found


def identities(sender: Sender) -> list[Sighting]:
    """What is proven of where the message came from, narrowest first. These have a reputation."""
    return _authenticated(sender) + ([Sighting(Kind.NETWORK, SITE, sender.network)] if sender.network else [])


def _authenticated(sender: Sender) -> list[Sighting]:
    found = []
    if sender.authenticated:
        found.append(Sighting(Kind.ADDRESS, SITE, mailbox(sender.address)))
    if sender.mailing_list:
        found.append(Sighting(Kind.LIST, SITE, sender.mailing_list))
    if sender.authenticated:
        found.append(Sighting(Kind.DOMAIN, SITE, sender.address.rpartition("@")[2]))
    return found


def addressees(message: Message) -> list[NamedAddress]:
    return [each for field in ("to", "cc", "bcc") for each in message.addresses(field)]


def own_id(message: Message) -> list[str]:
    return message_ids(message.header("message-id")[:_LONGEST])[:1]


def _of_correspondent(owner: str, address: str, display_name: str) -> Iterator[Sighting]:
    yield Sighting(Kind.WROTE_TO, owner, address)
    yield Sighting(Kind.WROTE_TO, SITE, address)
    if (name := read_name(display_name)).is_full and not name.aside:
        yield Sighting(Kind.PERSON, owner, name.person, address)
    if domain := organisation_of(address):
        yield Sighting(Kind.WROTE_TO, owner, domain)
        yield from (Sighting(Kind.SPELLING, owner, end, domain) for end in ends(domain))
