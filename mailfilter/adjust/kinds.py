"""The broad kinds of mail. Having learned good mail of one kind says little about another."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple, Self

from mailfilter.adjust.traits import Trait, traits
from mailfilter.builtin.extractors.posts import is_post
from mailfilter.mail.freemail import organisation_of
from mailfilter.mail.message import Message


class MailKind(StrEnum):
    LETTERS = "personal letters"
    NEWSLETTERS = "newsletters"
    NOTICES = "receipts and notices"


SOUND = -2.0
"""A message whose weights sum to less is clearly an organisation's own."""
_AUTOMATIC = frozenset((Trait.ROLE_ADDRESS, Trait.REFERENCE, Trait.LARGE_LAYOUT))
_IMPERSONAL = _AUTOMATIC | {
    Trait.DOMAIN_IN_NAME,
    Trait.DOMAIN_IN_SUBJECT,
    Trait.GOVERNMENT,
    Trait.TIME_OF_DAY,
    Trait.LINKS_OWN_HOSTS,
    Trait.SEVERAL_LINKS,
    Trait.UNNAMED_PAGE,
    Trait.ONE_BUTTON,
    Trait.PICTURES_ONLY,
}


class Profile(NamedTuple):
    traits: list[Trait]
    kind: MailKind

    @classmethod
    def of(cls, message: Message) -> Self:
        found = traits(message)
        if "list-unsubscribe" in message.sender_headers and not is_post(message):
            return cls(found, MailKind.NEWSLETTERS)
        return cls(found, MailKind.LETTERS if _IMPERSONAL.isdisjoint(found) else MailKind.NOTICES)

    def weight(self, weights: Mapping[str, float], credit: float = 1.0) -> float:
        """The sum of the traits' weights. `credit` is a factor on those that speak for the message."""
        own = [weights.get(trait.name, 0.0) for trait in self.traits]
        return sum([weight if weight > 0 else credit * weight for weight in own])


def exemplar(message: Message, profile: Profile) -> str:
    """The sender, if the message can teach what good mail of its kind looks like, or else an empty string.

    A colleague's reply with a logo and some links may be taken for a notice, but it is no receipt.
    """
    if profile.kind is MailKind.NOTICES:
        personal = is_post(message) or "in-reply-to" in message.sender_headers
        if personal or _AUTOMATIC.isdisjoint(profile.traits):
            return ""
    return (profile.kind is not MailKind.LETTERS and organisation_of(message.sender)) or message.sender or "?"
