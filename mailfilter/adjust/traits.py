"""Plain traits of a message, most of them about whether it agrees with itself.

Nothing here reads a signature or a thread header, since a sender can simply write those.
"""

import re
from collections.abc import Iterator
from enum import Enum
from itertools import takewhile

from mailfilter.builtin.extractors.posts import is_post
from mailfilter.mail.domains import registered_domain
from mailfilter.mail.freemail import domain_of, organisation_of
from mailfilter.mail.message import Message


class Trait(Enum):
    """Each value completes a sentence about the message."""

    DOMAIN_IN_NAME = "the sender's name matches its domain"
    DOMAIN_IN_SUBJECT = "the subject names the sender's domain"
    DOMAIN_IN_TEXT = "the text names the sender's domain"
    ROLE_ADDRESS = "it comes from an address for automatic mail"
    GOVERNMENT = "it comes from a government's domain"
    LINKS_OWN_HOSTS = "it links to other hosts in the sender's domain"
    SECURE_LINKS = "all its links are encrypted"
    SEVERAL_LINKS = "it links to five pages or more"
    MANY_LINKS = "it links to twelve pages or more"
    LARGE_LAYOUT = "it has a large layout"
    ONE_CLICK = "it offers one-click unsubscribing"
    REFERENCE = "the text repeats a reference number from the subject"
    TIME_OF_DAY = "it is a page that gives a time of day"

    NEW_TLD = "the sender's top-level domain is one of the new ones"
    DIGITS_IN_DOMAIN = "the sender's domain has digits in it"
    LONG_DOMAIN = "the sender's domain is long"
    UNNAMED_PAGE = "it is a page of links that never names the sender's domain"
    UNNAMED_LINKS = "it links to the sender's domain without naming it"
    UNNAMED_MAILING = "it is a mailing that never names the sender's domain"
    ONE_BUTTON = "it hides its one or two links behind words or pictures"
    REPEATED_LINKS = "its links keep leading to the same page"
    PLAIN_LINKS = "none of its links is encrypted"
    NUMERIC_LINK = "it links to an IP address"
    PICTURES_ONLY = "it has pictures and hardly any text"
    NEEDLESS_REPLY_TO = "its Reply-To only repeats the sender"
    FREE_REPLY_TO = "replies go to another address, at a free provider"
    NO_RECIPIENT = "it names no recipient"
    ADDRESS_IN_SUBJECT = "the subject has an address in it"
    SHOUTING = "the subject is in capitals"
    SPACED_SUBJECT = "the subject is padded with spaces"
    MILLIONS = "it writes out a sum of millions"


GOOD_TRAITS = frozenset(takewhile(lambda trait: trait is not Trait.NEW_TLD, Trait))
"""These can only speak for a message, and the rest only against it."""
_READ = 1500
"""The characters read at each end of the text, where senders name themselves."""
_LINKS = 30
_LARGE_LAYOUT = 16_000
_CAPTION = 200
_LONG_DOMAIN = 13
_OLD_TLDS = frozenset(("com", "org", "net", "edu", "gov", "mil", "int"))
_PRIVATE_TLDS = frozenset(
    ("example", "test", "invalid", "localhost", "local", "localdomain", "internal", "lan")
)
_ROLE = re.compile(r"no.?t?.?reply|notif|alert|confirm|receipt|order|tracking|update|news|auto|billing")
_GOVERNMENT = re.compile(r"\.(?:gov|mil|gov\.\w\w|gouv\.\w\w)\Z")
_WORD = re.compile(r"[^\W_]+")
_NUMBER = re.compile(r"\d{5,}|\d{2,}-\d{3,}")
_TIME = re.compile(r":(?<=\d:)[0-5]\d\b")
_MILLIONS = re.compile(r",(?<=\d,)\d{3},000")
_DIGIT = re.compile(r"\d")
_BETWEEN_WORDS = b" \t\n\r-'&_"


def traits(message: Message) -> list[Trait]:
    """A document that is not mail has none."""
    if "from" not in message.sender_headers:
        return []
    text = message.text
    ends = text if len(text) <= 2 * _READ else f"{text[:_READ]} {text[-_READ:]}"
    organisation = organisation_of(message.sender)
    naming = list(_naming(message, organisation, ends)) if organisation else []
    # A domain that was made for one campaign goes unnamed. Nobody can make a government's.
    unnamed = bool(organisation) and not naming and not _GOVERNMENT.search(message.sender)
    return [
        *naming,
        *(_sender(message.sender, organisation) if organisation else ()),
        *_header(message, unnamed),
        *_links(message, organisation, unnamed),
        *_content(message, ends),
    ]


def _joined(text: str) -> bytes:
    return text.lower().encode().translate(None, _BETWEEN_WORDS)


def _naming(message: Message, organisation: str, text: str) -> Iterator[Trait]:
    """Where the domain's name shows as a name. In an address or a URL, a full stop follows it."""
    name = _joined(organisation.partition(".")[0])
    shown = message.sender_name
    if "@" not in shown and len(whole := _joined(shown)) > 1:
        words = [_joined(word) for word in _WORD.findall(shown[:100]) if len(word) > 3]
        if name in whole or whole in name or any(word in name for word in words):
            yield Trait.DOMAIN_IN_NAME
    for trait, place in ((Trait.DOMAIN_IN_SUBJECT, message.subject), (Trait.DOMAIN_IN_TEXT, text)):
        joined = _joined(place)
        if joined.count(name) > joined.count(b"@" + name) + joined.count(b"//" + name):
            yield trait


def _sender(address: str, organisation: str) -> Iterator[Trait]:
    local, _, host = address.rpartition("@")
    name, top = organisation.partition(".")[0], host.rpartition(".")[2]
    if _ROLE.search(local):
        yield Trait.ROLE_ADDRESS
    if _GOVERNMENT.search(host):
        yield Trait.GOVERNMENT
    if len(top) > 2 and top not in _OLD_TLDS and top not in _PRIVATE_TLDS:
        yield Trait.NEW_TLD
    if _DIGIT.search(name):
        yield Trait.DIGITS_IN_DOMAIN
    if len(name) >= _LONG_DOMAIN:
        yield Trait.LONG_DOMAIN


def _header(message: Message, unnamed: bool) -> Iterator[Trait]:
    fields, subject = message.sender_headers, message.subject
    if not is_post(message):
        if "list-unsubscribe-post" in fields:
            yield Trait.ONE_CLICK
        if unnamed and "list-unsubscribe" in fields:
            yield Trait.UNNAMED_MAILING
        if "reply-to" in fields:
            reply = fields["reply-to"][0][-300:].lower().strip("> ")
            if message.sender and message.sender in reply:
                yield Trait.NEEDLESS_REPLY_TO
            elif domain_of(reply) and not organisation_of(reply):
                yield Trait.FREE_REPLY_TO
    if "@" not in fields.get("to", [""])[0]:
        yield Trait.NO_RECIPIENT
    if "@" in subject:
        yield Trait.ADDRESS_IN_SUBJECT
    if subject.isupper() and subject.isascii() and len(subject) > 5:
        yield Trait.SHOUTING
    if "   " in subject:
        yield Trait.SPACED_SUBJECT


def _links(message: Message, organisation: str, unnamed: bool) -> Iterator[Trait]:
    links = [(link, host) for link in message.links[:_LINKS] if (host := link.domain[-255:])]
    if is_post(message):  # The list's footer links to the list.
        home = domain_of(message.header("list-post").partition(">")[0])
        links = [(link, host) for link, host in links if registered_domain(host) != home]
    if not links:
        return
    pages, hosts = {link.url for link, _ in links}, {host for _, host in links}
    own = {host for host in hosts if organisation and f".{host}".endswith(f".{organisation}")}
    secure = sum([page.startswith("https") for page in pages])
    sender = message.sender.rpartition("@")[2]
    found = {
        Trait.LINKS_OWN_HOSTS: {host.removeprefix("www.") for host in own} - {organisation, sender},
        Trait.UNNAMED_LINKS: unnamed and own,
        Trait.UNNAMED_PAGE: unnamed and sender == organisation and message.html,
        Trait.SECURE_LINKS: secure == len(pages),
        Trait.PLAIN_LINKS: not secure,
        Trait.SEVERAL_LINKS: len(pages) >= 5,
        Trait.MANY_LINKS: len(pages) >= 12,
        Trait.ONE_BUTTON: len(pages) <= 2 and not all(host in message.text for host in hosts),
        Trait.REPEATED_LINKS: len(links) > 2 * len(pages),
        Trait.NUMERIC_LINK: any(host[-1].isdigit() for host in hosts),
    }
    yield from [trait for trait, present in found.items() if present]


def _content(message: Message, text: str) -> Iterator[Trait]:
    html = message.html
    if len(html) > _LARGE_LAYOUT:
        yield Trait.LARGE_LAYOUT
    if html and len(" ".join(text.split(None, _CAPTION))) < _CAPTION and "<img" in html.lower():
        yield Trait.PICTURES_ONLY
    if any(number in text for number in _NUMBER.findall(message.subject)[:3]):
        yield Trait.REFERENCE
    if html and _TIME.search(text):
        yield Trait.TIME_OF_DAY
    if _MILLIONS.search(text):
        yield Trait.MILLIONS
