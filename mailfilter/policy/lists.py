"""Whom a message claims and proves to be from, for the lists and the rules."""

from mailfilter.adjust.parties import IpAddress, ip_address
from mailfilter.api.envelope import Envelope
from mailfilter.api.facts import Facts, is_authenticated
from mailfilter.mail.lazy import lazy
from mailfilter.mail.message import Message


class Senders:
    """Whom a message is from. Each answer is worked out only if a list asks for it."""

    def __init__(self, message: Message, envelope: Envelope, facts: Facts) -> None:
        self._message, self._envelope, self._facts = message, envelope, facts

    @lazy
    def client(self) -> IpAddress | None:
        return ip_address(self._envelope.client)

    @lazy
    def claimed(self) -> list[str]:
        """The author and the envelope sender."""
        senders = self._message.sender, self._envelope.sender.lower()
        return [sender for sender in senders if "@" in sender]

    @lazy
    def proven(self) -> list[str]:
        """Anyone can send a signed message again in another envelope, so only SPF speaks for that."""
        author, sender = self._message.sender, self._envelope.sender.lower()
        proven = [author] if is_authenticated(author, self._facts) else []
        if sender.rpartition("@")[2] in self._facts.get("spf:pass", "").split():
            proven.append(sender)
        return proven
