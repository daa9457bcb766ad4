"""Who receives mail here, and whether they keep a sender's."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterator

from sqlalchemy import Connection, select

from mailfilter.mail.recipients import people
from mailfilter.store.database import batches
from mailfilter.store.examples import SET_ASIDE
from mailfilter.store.lesson import CLASSES, USER, user_of
from mailfilter.store.schema import examples, labels


def mailboxes(db: Connection, enough: int) -> Iterator[str]:
    """Users who have labelled mail. If there are many, `enough` of them are given."""
    sources = select(labels.c.source).where(labels.c.source.startswith(USER)).distinct()
    return (source.removeprefix(USER) for source in db.scalars(sources.limit(enough)))


def kept_senders(
    db: Connection, senders: Collection[str], doubted: Container[tuple[str, str]] = ()
) -> set[str]:
    """Those of the senders whose mail at least half of its recipients keep.

    Labels from a `doubted` pair of source and label do not count.
    """
    users: dict[tuple[str, str], set[str]] = defaultdict(set)
    vouched: dict[str, int] = defaultdict(int)
    query = select(examples.c.sender, labels.c.source, labels.c.label).where(
        labels.c.identity == examples.c.identity, labels.c.label.in_(CLASSES)
    )
    for batch in batches(senders):
        for sender, source, label in db.execute(query.where(examples.c.sender.in_(batch))):
            if not (user := user_of(source)):
                vouched[sender] += 1 if label == "ham" else -1
            elif (source, label) not in doubted:
                users[sender, label].add(user)
    kept = set()
    for sender in senders:
        junking = users[sender, "spam"]
        keeping = users[sender, "ham"] - junking
        if vouched[sender] > 0 or people(keeping) >= max(people(junking), 2):
            kept.add(sender)
    return kept


def good_senders(db: Connection) -> list[str]:
    """The senders of the ham that trains the common model."""
    query = select(examples.c.sender).where(examples.c.label == "ham", ~SET_ASIDE, examples.c.sender > "")
    return list(db.scalars(query.distinct()))
