"""What a user may do with the mail that is held for them, and nothing more."""

from dataclasses import dataclass

from mailfilter.admin import quarantine
from mailfilter.admin.held_index import HeldIndex
from mailfilter.api.errors import MailfilterError
from mailfilter.api.verdict import VerdictReason
from mailfilter.config import Config
from mailfilter.delivery.quarantine import Held, NotHeldError, Quarantine
from mailfilter.mail.recipients import mailbox, readable
from mailfilter.policy.decision import Action
from mailfilter.policy.ruling import is_ordered
from mailfilter.store.lesson import source_of
from mailfilter.store.record import Query, Record

_GONE = "this message is no longer held for you; it may have been released already"


def obstacle(record: Record) -> str | None:
    """Why only the postmaster may release a held message, or None if its recipients may."""
    if record.reason == VerdictReason.VIRUS:
        return "It carries a virus."
    if is_ordered(record.reason):
        return "A rule of this site holds it."
    return None if record.detail else "The reason for holding it cannot be read."


@dataclass(frozen=True)
class OwnMail:
    config: Config
    user: str
    """A mailbox, as `mail.recipients.mailbox` spells it."""

    def all(self, index: HeldIndex) -> list[Record]:
        """Newest first. A search matches loosely, so each result is checked again."""
        return [each for each in index.search(Query(recipient=self.user)) if self._owns(each)]

    def find(self, message_id: str) -> tuple[Held, Record]:
        """Somebody else's message gets the same answer as one that does not exist."""
        try:
            held = Quarantine(self.config).find(message_id)
            record = quarantine.summary(held)
        except (NotHeldError, FileNotFoundError):
            raise NotHeldError(_GONE) from None
        if not self._owns(record):
            raise NotHeldError(_GONE)
        return held, record

    def find_releasable(self, message_id: str) -> tuple[Held, Record]:
        held, record = self.find(message_id)
        if why := obstacle(record):
            raise MailfilterError(f"{why} Only the postmaster can release it.")
        return held, record

    def release(self, message_id: str) -> None:
        """Deliver it to this user alone, and learn it as their ham."""
        held, _ = self.find_releasable(message_id)
        own = [each for each in held.read_header()[0].recipients if mailbox(readable(each)) == self.user]
        answers = quarantine.release(self.config, held.id, own, source_of(self.user))
        if refusals := [reply for reply in answers.values() if not reply.ok]:
            raise MailfilterError(f"the mail server did not take it, so it is still held: {refusals[0]}")

    def _owns(self, record: Record) -> bool:
        return record.action == Action.QUARANTINE and self.user in map(mailbox, record.recipients)
