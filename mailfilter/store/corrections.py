"""The table of labels that contradicted the live model: bounded, and holding bursts back."""

import os
import time
from collections.abc import Mapping, Sequence

import msgspec
from sqlalchemy import ColumnElement, Connection, case, exists, func, select, true, tuple_

from mailfilter.adjust.corrections import Correction, Corrections, organisation_hash
from mailfilter.api.verdict import Verdict
from mailfilter.durations import DAY
from mailfilter.mail.message import Message
from mailfilter.mail.similarity import Sketch
from mailfilter.scoring.result import NEUTRAL
from mailfilter.store import audience
from mailfilter.store.examples import Standing
from mailfilter.store.lesson import USER, Lesson, user_of
from mailfilter.store.schema import corrections as table
from mailfilter.store.schema import examples, labels, models, site

LIMIT = 1000
USER_LIMIT = 100
LIFETIME = 30 * DAY
BURST = 20
"""More corrections than this within BURST_SECONDS, from one user or from the administrator, wait."""
BURST_SECONDS = 10


def follow(db: Connection, news: Sequence[Lesson]) -> None:
    """Enter the lessons that carry a correction, in place of whatever they overrule."""
    if not news:
        return
    # A model that has learned the message may still miss its copies, so agreeing removes nothing.
    final = [lesson for lesson in news if not user_of(lesson.source)]
    agreed = [(lesson.identity, lesson.label) for lesson in final if not lesson.correction]
    overruled = table.c.identity.in_([lesson.identity for lesson in final])
    _remove(db, overruled & tuple_(table.c.identity, table.c.label).not_in(agreed))
    remove_orphans(db)
    common = {"at": time.time(), "revision": db.scalar(select(site.c.revision)), "waiting": False}
    rows = {
        (each.identity, each.source): common
        | {
            "label": each.label,
            "sketch": each.correction,
            "private": False,
            "forged": each.forged,
        }
        for each in news
        if each.correction
    }
    if not rows:
        return
    _remove(db, tuple_(table.c.identity, table.c.source).in_(list(rows)))
    db.execute(table.insert(), [{"identity": key[0], "source": key[1], **row} for key, row in rows.items()])
    remove_orphans(db)
    for user in {user_of(source) for _, source in rows}:
        party = table.c.source == USER + user if user else ~table.c.source.startswith(USER)
        _hold_burst(db, party)
        _trim(db, party, USER_LIMIT if user else LIMIT)
    _trim(db, true(), LIMIT)
    _protect_kept_senders(db, {each.sender for each in news if user_of(each.source)})
    _mark_changed(db)


def release(db: Connection, revision: int, threshold: float) -> None:
    """A model trained up to `revision` passed the guard. Of its bursts, keep what it could not guess."""
    vetted = table.c.waiting & (table.c.revision <= revision)
    guessed = case(
        (examples.c.label == "spam", examples.c.score >= threshold), else_=examples.c.score <= NEUTRAL
    )
    _remove(db, vetted & exists().where(examples.c.identity == table.c.identity, guessed))
    if db.execute(table.update().where(vetted).values(waiting=False)).rowcount:
        _trim(db, true(), LIMIT)
        _mark_changed(db)


def follow_standings(db: Connection) -> None:
    """Drop the administrator's corrections that the guard set aside, and keep doubted users' private."""

    def stands(*standings: Standing) -> ColumnElement[bool]:
        same = [examples.c[name] == table.c[name] for name in ("identity", "label")]
        return exists().where(*same, examples.c.standing.in_(standings))

    _remove(db, stands(Standing.CONTRADICTED) & ~table.c.source.startswith(USER))
    doubted = stands(Standing.CONTRADICTED, Standing.DOUBTFUL_SOURCE, Standing.KEPT_SENDER)
    db.execute(table.update().where(doubted).values(private=True))
    _mark_changed(db)  # The good senders that are published with the table may have changed too.


def sketch_again(db: Connection, messages: Mapping[str, Message]) -> None:
    """Renew the sketches of these examples' corrections, which fit only mail that is read as they were."""
    for identity in set(db.scalars(select(table.c.identity).where(table.c.identity.in_(list(messages))))):
        sketch = msgspec.msgpack.encode(Sketch.of(messages[identity]))
        db.execute(table.update().where(table.c.identity == identity).values(sketch=sketch))
        _mark_changed(db)


def clear(db: Connection) -> None:
    _remove(db, true())


def expire(db: Connection) -> None:
    _remove(db, table.c.at < time.time() - LIFETIME)


def remove_orphans(db: Connection) -> None:
    """Remove corrections whose label was changed, withdrawn or dropped."""
    same = [labels.c[name] == table.c[name] for name in ("identity", "source", "label")]
    _remove(db, ~exists().where(*same))


def in_force(db: Connection) -> Corrections:
    rows = db.execute(table.select().where(~table.c.waiting).order_by(table.c.at, table.c.identity))
    decoder = msgspec.msgpack.Decoder(Sketch)
    return Corrections(
        [
            Correction(
                Verdict(row.label), user_of(row.source), decoder.decode(row.sketch), row.private, row.forged
            )
            for row in rows
        ],
        frozenset(map(organisation_hash, audience.good_senders(db))),
    )


def counts(db: Connection) -> dict[str, int]:
    waiting = db.scalars(select(table.c.waiting)).all()
    return {"active": waiting.count(False), "waiting": waiting.count(True)}


def _protect_kept_senders(db: Connection, senders: set[str]) -> None:
    """However many users junk a sender that most people keep, each one's correction stays their own."""
    by_users = (table.c.label == "spam") & table.c.source.startswith(USER)
    junked = select(examples.c.sender).where(by_users, examples.c.identity == table.c.identity)
    # One user's correction is their own anyway, and history takes a while to search.
    several = junked.group_by(examples.c.sender).having(func.count(table.c.source.distinct()) > 1)
    disputed = db.scalars(several.where(examples.c.sender.in_(senders - {""}))).all()
    kept = audience.Audience(db, disputed).kept()
    for sender in disputed:
        theirs = table.c.identity.in_(select(examples.c.identity).where(examples.c.sender == sender))
        db.execute(table.update().where(by_users, theirs).values(private=sender in kept))


def _hold_burst(db: Connection, party: ColumnElement[bool]) -> None:
    vetted = db.scalar(select(models.c.revision).join(site, site.c.model == models.c.version)) or 0
    recent = party & (table.c.revision > vetted) & (table.c.at > time.time() - BURST_SECONDS)
    if db.execute(select(func.count()).where(recent)).scalar_one() > BURST:
        db.execute(table.update().where(recent).values(waiting=True))


def _trim(db: Connection, among: ColumnElement[bool], limit: int) -> None:
    """Those that wait are counted apart, so that a burst cannot push out the ones in force."""
    key = table.c.identity, table.c.source
    for waiting in (False, True):
        oldest = (
            select(*key).where(among, table.c.waiting == waiting).order_by(table.c.at.desc()).offset(limit)
        )
        _remove(db, tuple_(*key).in_(oldest.correlate(None)))


def _remove(db: Connection, condition: ColumnElement[bool]) -> None:
    if db.execute(table.delete().where(condition)).rowcount:
        _mark_changed(db)


def _mark_changed(db: Connection) -> None:
    db.execute(site.update().values(corrections=os.urandom(8).hex()))
