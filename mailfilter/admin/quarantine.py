"""Looking through held and rejected mail, and releasing or deleting it."""

import asyncio
import logging
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice

from mailfilter import disk
from mailfilter.api.errors import MailfilterError
from mailfilter.api.verdict import Verdict
from mailfilter.config import Config
from mailfilter.daemon.announcement import with_daemons_next_hop
from mailfilter.delivery import release as delivery
from mailfilter.delivery.maildir import Origin
from mailfilter.delivery.quarantine import Held, Quarantine
from mailfilter.delivery.reply import Reply
from mailfilter.frontends.client import address_of, known
from mailfilter.labels.label_queue import submit
from mailfilter.mail.message import Message
from mailfilter.mail.recipients import readable
from mailfilter.policy.decision import Action
from mailfilter.policy.stamp import reason_in
from mailfilter.store.errors import StoreError
from mailfilter.store.record import Query, Record

log = logging.getLogger(__name__)


def describe(held: Held) -> tuple[Record, Message]:
    """What the held file itself says, which outlasts its history. `detail` is its `X-Mailfilter` header."""
    origin, content = held.read()
    message = Message(content)
    return _record(held, origin, message), message


def summary(held: Held) -> Record:
    """The same record but for its size, from the header alone."""
    origin, header = held.read_header()
    return _record(held, origin, Message(header))


def _record(held: Held, origin: Origin, message: Message) -> Record:
    header = message.header("x-mailfilter")
    return Record(
        id=held.id,
        time=held.time,
        verdict=Verdict.SPAM,
        action=Action.REJECT if held.rejected else Action.QUARANTINE,
        reason=reason_in(header),
        detail=header,
        queue_id=known(origin.client, b"IDENT"),
        client=address_of(origin.client),
        sender=readable(origin.sender),
        recipients=tuple(map(readable, origin.recipients)),
        author=message.sender,
        subject=message.subject,
        size=len(message.raw),
    )


def list_held(
    config: Config, query: Query, damaged: Callable[[str], None], limit: int | None = None
) -> Iterable[Record]:
    """Oldest first, and with `limit` only the newest. `damaged` is told of each file that cannot be read."""
    entries = Quarantine(config).entries()
    if limit:
        return list(islice(_matching(reversed(entries), query, damaged), limit))[::-1]
    return _matching(entries, query, damaged)


def _matching(entries: Iterable[Held], query: Query, damaged: Callable[[str], None]) -> Iterator[Record]:
    for held in entries:
        try:
            with suppress(FileNotFoundError):  # released or expired meanwhile
                if held.time >= (query.since or 0) and query.matches(record := summary(held)):
                    yield record
        except MailfilterError as error:
            damaged(str(error))


def release(
    config: Config, message_id: str, only: Collection[bytes] | None = None, source: str = "quarantine"
) -> dict[bytes, Reply]:
    """Learn a message as ham from `source`, and send it to the daemon's next hop for all or `only` some.

    Returns the answer for each recipient. Releases take turns, so that two at once cannot send two copies.
    """
    with _in_turn(config, message_id) as held:
        submit(config, held.read()[1], "ham", source)  # first, since only this step is safe to repeat
        answers = asyncio.run(delivery.release(with_daemons_next_hop(config), held, only))
    if reached := [readable(recipient) for recipient, reply in answers.items() if reply.ok]:
        _note(config, held.id, reached)
    return answers


def discard(config: Config, message_id: str, *, as_spam: bool) -> None:
    """Delete a message for all its recipients, after learning it as spam if asked."""
    with _in_turn(config, message_id) as held:
        if as_spam:
            submit(config, held.read()[1], "spam", "quarantine")
        held.path.unlink(missing_ok=True)


@contextmanager
def _in_turn(config: Config, message_id: str) -> Iterator[Held]:
    with disk.lock(disk.make_folder(config.state) / "release.lock", wait=True):
        yield Quarantine(config).find(message_id)


def _note(config: Config, message_id: str, recipients: list[str]) -> None:
    from mailfilter.admin.history import catch_up  # brings in the store, which listing does not need
    from mailfilter.store import history
    from mailfilter.store.database import Database

    try:
        catch_up(config, database := Database(config))
        with database.write() as db:
            history.note_release(db, message_id, recipients)
    except (StoreError, OSError) as error:
        log.warning("the release of %s is not in the history: %s", message_id, error)
