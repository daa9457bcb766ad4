"""What history keeps of a message, and what it can be searched by. It needs no database."""

from collections.abc import Callable, Iterable
from datetime import datetime

import msgspec

from mailfilter.adjust.adjustment import Adjustment
from mailfilter.adjust.senders.sightings import Sighting
from mailfilter.api.verdict import Verdict
from mailfilter.mail.lookalikes import undisguise
from mailfilter.mail.recipients import mailbox
from mailfilter.mail.subjects import untagged

HEADING_CHARACTERS = 200
"""A record keeps this much of the subject, of the address in `From` and of the Message-ID."""


class Release(msgspec.Struct, frozen=True, gc=False, array_like=True):
    time: float
    recipients: list[str]


class Record(msgspec.Struct, frozen=True, gc=False, array_like=True):
    """It is stored as a list of its values, so a new field goes last and has a default."""

    id: str
    time: float
    verdict: str
    action: str
    reason: str
    outcome: str = ""
    detail: str = ""
    """The reply that was given, or the cause of a deferral."""
    frontend: str = ""
    queue_id: str = ""
    next_queue_id: str = ""
    """The id under which the next hop queued it."""
    client: str | None = None
    client_name: str = ""
    helo: str = ""
    user: str = ""
    outbound: bool = False
    sender: str = ""
    recipients: tuple[str, ...] = ()
    author: str = ""
    """The address in `From`."""
    subject: str = ""
    message_id: str = ""
    size: int = 0
    score: float | None = None
    vote: float | None = None
    """The score before the adjustments."""
    threshold: float = 1.0
    votes: dict[str, float | None] = {}
    model: str | None = None
    facts: dict[str, str] = {}
    identity: str = ""
    """Only a message with facts has it."""
    adjustments: tuple[Adjustment, ...] = ()
    entry: str = ""
    """The entry of the allow or block list that settled the verdict."""
    failures: dict[str, str] = {}
    intended: str = ""
    """In shadow mode, the action that was not taken."""
    releases: tuple[Release, ...] = ()
    sightings: tuple[Sighting, ...] = ()
    """These travel with the record, but are stored in a table of their own."""
    other_filter: str = ""
    """The spam filter that marked the message before we saw it, if one did."""
    other_verdict: str = ""

    @property
    def disagrees(self) -> bool:
        """Whether one of us calls it spam and the other does not.

        In shadow mode a message without a mark counts as passed, since Rspamd by default marks only spam.
        """
        compared = (
            (self.other_filter or self.intended) and self.verdict != Verdict.UNSCANNED and not self.outbound
        )
        return bool(compared) and (self.verdict == Verdict.SPAM) != (self.other_verdict == Verdict.SPAM)

    def searchable(self) -> dict[str, str]:
        """The text of each column that `Query.needles` names, in the order of the table."""
        return {
            "queue_ids": f" {self.queue_id} {self.next_queue_id} ".lower(),
            "senders": _spaced((self.author, self.sender)),
            "recipients": _spaced(self.recipients),
            "subject": _folded(self.subject),
        }


class Query(msgspec.Struct, frozen=True):
    """Letter case never matters. An address may also be given as just a domain or just a local part."""

    queue_id: str = ""
    recipient: str = ""
    sender: str = ""
    """It matches `From` or the envelope sender."""
    subject: str = ""
    """Any part of it."""
    verdict: str = ""
    action: str = ""
    since: float | None = None
    until: float | None = None

    def needles(self) -> dict[str, list[str]]:
        """For each column that is searched, the texts of which it must contain one."""
        wanted = {
            "queue_ids": [f" {self.queue_id.strip().rstrip(':').lower()} "] if self.queue_id else [],
            "senders": _address_needles(self.sender),
            "recipients": _address_needles(self.recipient),
            "subject": _subject_needles(self.subject) if self.subject else [],
        }
        return {column: [storable(each) for each in texts] for column, texts in wanted.items() if texts}

    def matches(self, record: Record) -> bool:
        return self.matcher()(record, record.searchable())

    def matcher(self) -> Callable[[Record, dict[str, str]], bool]:
        """A test of a record and its searchable columns, for use on many."""
        needles = self.needles().items()

        def matches(record: Record, columns: dict[str, str]) -> bool:
            for name, texts in needles:
                if not any(map(columns[name].__contains__, texts)):
                    return False
            return (
                self.verdict in ("", record.verdict)
                and self.action in ("", record.action)
                and (self.since is None or record.time >= self.since)
                and (self.until is None or record.time < self.until)
            )

        return matches


def local_time(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds)).astimezone()


def storable(text: str) -> str:
    """Without what a database cannot hold: NUL, and halves of surrogate pairs."""
    return (text if text.isascii() else text.encode(errors="replace").decode()).replace("\0", " ")


def _spaced(addresses: Iterable[str]) -> str:
    return f" {' '.join(map(_dotted, addresses))} "


def _dotted(address: str) -> str:
    """As `ann@.example.com`, so that one search for `.example.com` finds a domain and its subdomains."""
    local, at, domain = mailbox(address).rpartition("@")
    return f"{local}@.{domain}" if at else f"{domain}@."


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


def _subject_needles(given: str) -> list[str]:
    """A subject is pasted as its reader saw it, but it was recorded untagged, undisguised and cut."""
    return [_folded(undisguise(untagged(storable(given).strip()))[:HEADING_CHARACTERS]) or _folded(given)]


def _address_needles(given: str) -> list[str]:
    name = given.strip().removeprefix("<").removesuffix(">")
    if "@" in name:
        return [f".{mailbox(name)[1:]} " if name.startswith("@") else f" {_dotted(name)} "]
    return [f".{mailbox(name)} ", f" {mailbox(name)}@"] if name else []
