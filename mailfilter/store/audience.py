"""Who receives mail here, and whether they keep a sender's."""

from collections import Counter, defaultdict
from collections.abc import Collection, Container
from dataclasses import dataclass, field

from sqlalchemy import Connection, false, or_, select

from mailfilter.api.verdict import Verdict
from mailfilter.durations import DAY
from mailfilter.mail.recipients import mailbox, people, user_names
from mailfilter.store import history
from mailfilter.store.database import batches
from mailfilter.store.examples import SET_ASIDE
from mailfilter.store.lesson import CLASSES, USER, user_of
from mailfilter.store.record import Query
from mailfilter.store.schema import examples, labels
from mailfilter.store.schema import history as deliveries

ESTABLISHED_SUBJECTS = 5
ESTABLISHED_SECONDS = 7 * DAY
"""Delivered mail with that many subjects, or over this long, establishes a sender. A campaign does not."""
_RECORDS = 200_000
"""How far back in history to look."""
_MOST_MAIL = 0.8


@dataclass
class _Sender:
    vouched: int = 0
    """How many more of its messages the administrator labelled ham than spam."""
    labels: set[tuple[str, str]] = field(default_factory=set)
    """Users' sources, each with a label that it gave."""
    recipients: set[str] = field(default_factory=set)
    subjects: set[str] = field(default_factory=set)
    times: list[float] = field(default_factory=list)

    def is_kept(self, doubted: Container[tuple[str, str]]) -> bool:
        users = {label: set[str]() for label in map(str, CLASSES)}
        for source, label in self.labels:
            if (source, label) not in doubted:
                users[label].add(source.removeprefix(USER))
        lasting = bool(self.times) and max(self.times) - min(self.times) >= ESTABLISHED_SECONDS
        established = lasting or len(self.subjects) >= ESTABLISHED_SUBJECTS or self.vouched > 0
        readers = self.recipients if established else set()
        keeping = {each for each in readers | users["ham"] if users["spam"].isdisjoint(user_names(each))}
        if readers:
            return people(keeping) >= max(people(users["spam"]), 1)
        return self.vouched > 0 or people(keeping) >= max(people(users["spam"]), 2)


class Audience:
    """What labels and history show of some senders' recipients."""

    def __init__(self, db: Connection, senders: Collection[str]) -> None:
        self._senders: dict[str, _Sender] = defaultdict(_Sender)
        if senders:
            self._read_labels(db, senders)
            self._read_history(db, {mailbox(sender): sender for sender in senders})

    def kept(self, doubted: Container[tuple[str, str]] = ()) -> set[str]:
        """The senders that at least half of their recipients keep, ignoring `doubted` sources' labels."""
        return {address for address, sender in self._senders.items() if sender.is_kept(doubted)}

    def _read_labels(self, db: Connection, senders: Collection[str]) -> None:
        query = select(examples.c.sender, labels.c.source, labels.c.label).where(
            labels.c.identity == examples.c.identity, labels.c.label.in_(CLASSES)
        )
        for batch in batches(senders):
            for address, source, label in db.execute(query.where(examples.c.sender.in_(batch))):
                if user_of(source):
                    self._senders[address].labels.add((source, label))
                else:
                    self._senders[address].vouched += 1 if label == "ham" else -1

    def _read_history(self, db: Connection, wanted: dict[str, str]) -> None:
        recent = deliveries.select().order_by(deliveries.c.time.desc()).limit(_RECORDS).subquery().c
        query = select(recent.senders, recent.recipients, recent.subject, recent.time)
        if len(wanted) < 10:  # For more senders, one pass over all the records is quicker.
            needles = [
                needle for each in wanted for needle in Query(sender=each).needles().get("senders", ())
            ]
            query = query.where(
                or_(false(), *[recent.senders.startswith(each, autoescape=True) for each in needles])
            )
        for senders, recipients, subject, time in db.execute(query.where(recent.verdict != Verdict.SPAM)):
            if address := wanted.get(next(iter(_mailboxes_in(senders)), "")):
                sender = self._senders[address]
                sender.recipients.update(_mailboxes_in(recipients))
                sender.subjects.add(subject)
                sender.times.append(time)


def labelling_users(db: Connection, limit: int) -> set[str]:
    sources = select(labels.c.source).where(labels.c.source.startswith(USER)).distinct()
    return {source.removeprefix(USER) for source in db.scalars(sources.limit(limit))}


def main_recipients(db: Connection) -> set[str]:
    """The fewest mailboxes that got most of the latest mail, so that a rarely used alias does not count."""
    inbound = [record for record in history.search(db, Query(), 200) if not record.outbound]
    counts = Counter(mailbox(each) for record in inbound for each in record.recipients)
    found, covered = set(), 0
    for name, count in counts.most_common():
        if covered < _MOST_MAIL * counts.total():
            found.add(name)
            covered += count
    return found


def good_senders(db: Connection) -> list[str]:
    """The senders of the ham that trains the common model."""
    query = select(examples.c.sender).where(examples.c.label == "ham", ~SET_ASIDE, examples.c.sender > "")
    return list(db.scalars(query.distinct()))


def _mailboxes_in(column: str) -> list[str]:
    """The mailboxes that `Record.searchable` wrote into the senders' or the recipients' column."""
    return [each.replace("@.", "@").removesuffix("@") for each in column.split()]
