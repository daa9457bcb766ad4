"""Noticing when one class is told apart by something that delivery added, such as a filter's notice.

A model learns that in place of the mail. Its figures then look perfect, and it fails on mail as it arrives.
Nobody can list all that gateways add, so the sign is the same wording in the mail of many unrelated senders.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from typing import TypeVar

from sqlalchemy import Connection

from mailfilter.mail.message import Message
from mailfilter.store import examples
from mailfilter.store.lesson import CLASSES

T = TypeVar("T")

SAMPLE = 200
"""How many messages of each class are looked at."""
_LEAST_SENDERS = 8
_COMMON = 0.5
_RARE = 0.03
_EDGE_WORDS = 80
"""Delivery adds its text at the top or at the bottom."""
_PHRASE_WORDS = 5
_NUMBER = re.compile(r"\d+")


class Place(Enum):
    SUBJECT = "has {!r} in its subject"
    LINE = "has the line {!r}"
    PHRASE = "has the words {!r}"
    LINK = "links to {!r}"
    ATTACHMENT = "has the attachment {!r}"


_Trait = tuple[Place, str]


def spread(items: Sequence[T]) -> Sequence[T]:
    """At most SAMPLE, taken evenly."""
    return items[:: len(items) // SAMPLE + 1]


def giveaways_in_store(db: Connection) -> list[str]:
    """The warnings for the examples that the last model was trained on."""
    trained = [each for each in examples.oldest_first(db) if each.score is not None and not each.set_aside]
    ham, spam = (spread([each for each in trained if each.label == label]) for label in CLASSES)
    return list(giveaways(*((raw for _, raw in examples.with_bodies(db, some)) for some in (ham, spam))))


def giveaways(ham: Iterable[bytes], spam: Iterable[bytes]) -> Iterator[str]:
    """A warning for each class that has a trait which most of its senders share and the other class lacks."""
    found = {"ham": _traits_by_sender(ham, spam=False), "spam": _traits_by_sender(spam, spam=True)}
    if min(map(len, found.values())) == 0:
        return
    counts = {label: Counter(trait for traits in each for trait in traits) for label, each in found.items()}
    for label, other in ("spam", "ham"), ("ham", "spam"):
        total, rare = len(found[label]), _RARE * len(found[other])
        telling = (each for each in counts[label].most_common() if counts[other][each[0]] <= rare)
        (place, text), count = next(telling, ((Place.LINE, ""), 0))
        if count >= max(_LEAST_SENDERS, _COMMON * total):
            yield (
                f"warning: {count / total:.0%} of the {label} {place.value.format(text)}, and hardly any "
                f"{other} does. If a filter, gateway or list added that on delivery, the model learns it in "
                "place of the mail, and its figures are too good. Give it the mail as it arrived."
            )


def _traits_by_sender(raws: Iterable[bytes], *, spam: bool) -> list[list[_Trait]]:
    """One message stands for each sender, so that a newsletter's own footer does not count."""
    read = [(message.sender, list(dict.fromkeys(_traits(message)))) for message in map(Message, raws)]
    by_sender = {sender or number: traits for number, (sender, traits) in enumerate(read)}
    if spam and len(by_sender) < _LEAST_SENDERS:  # these are not its senders, but those who passed it on
        return [traits for _, traits in read]
    return list(by_sender.values())


def _traits(message: Message) -> Iterator[_Trait]:
    """Those that say the most to a reader come first. Numbers, such as scores, are all made alike."""
    subject, text = (_NUMBER.sub("0", each) for each in (message.subject, message.text))
    words = subject.split()
    yield from ((Place.SUBJECT, word) for word in words[:1] + words[-1:] if word.lower() != "re:")
    lines, words = text.splitlines(), text.split()
    for line in lines[:1] + lines[-1:]:
        yield Place.LINE, " ".join(line.split())[:100]
    for edge in words[:_EDGE_WORDS], words[-_EDGE_WORDS:]:
        for start in range(len(edge) - _PHRASE_WORDS + 1):
            yield Place.PHRASE, " ".join(edge[start : start + _PHRASE_WORDS])[:100]
    yield from ((Place.LINK, link.domain) for link in message.links if link.domain)
    yield from ((Place.ATTACHMENT, each.filename[:100] or each.mimetype) for each in message.attachments)
