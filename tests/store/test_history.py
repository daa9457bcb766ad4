"""History on both databases, through the queue and the commands."""

import time
from datetime import datetime

import pytest

from mailfilter.admin import history as admin
from mailfilter.api.errors import MailfilterError
from mailfilter.pipeline.recording import record_of
from mailfilter.store import history, history_queue
from mailfilter.store.database import Database
from mailfilter.store.record import Query, Record

NOW = time.time()


def record(name, age=0, **fields):
    return Record(name, NOW - age, **{"verdict": "ham", "action": "deliver", "reason": "vote"} | fields)


RECORDS = [
    record(
        "a1", 7200, queue_id="4Xk2Lm", recipients=("Ann+Shop@Example.com",), author="joe@mail.shop.example"
    ),
    record(
        "b2",
        60,
        next_queue_id="77AB",
        recipients=("bob@example.com", "joann@example.com"),
        subject="100% ÉTÉ",
    ),
    record("c3", 5, recipients=("ann",), sender="Bounce@Shop.example", subject="a\0b \ud800", verdict="spam"),
]


def ids(site, *arguments):
    return " ".join(row["id"] for row in site.rows("history", *arguments))


def test_a_message_is_found_by_whatever_the_postmaster_was_told(site):
    history_queue.put(site.config, RECORDS[::-1])
    yesterday = datetime.fromtimestamp(NOW - 86400).date().isoformat()
    for arguments, expected in [
        ((), "a1 b2 c3"),
        (("--queue-id", "4xk2lm:"), "a1"),
        (("--queue-id", "77AB"), "b2"),
        (("--queue-id", "77"), ""),
        (("--to", "ANN@example.COM"), "a1"),
        (("--to", "<ann+other@example.com>"), "a1"),
        (("--to", "ann"), "a1 c3"),
        (("--to", "example.com"), "a1 b2"),
        (("--to", "@Example.com"), "a1 b2"),
        (("--to", "ample.com"), ""),
        (("--from", "shop.example"), "a1 c3"),
        (("--from", "bounce@shop.example", "--verdict", "ham"), ""),
        (("--subject", "0% été"), "b2"),
        (("--subject", "%"), "b2"),
        (("--subject", "_"), ""),
        (("--subject", "' or 1=1 --\udcff"), ""),
        (("--since", "1h"), "b2 c3"),
        (("--since", yesterday, "--until", datetime.fromtimestamp(NOW - 30).isoformat()), "a1 b2"),
        (("--limit", "2"), "b2 c3"),
    ]:
        assert ids(site, *arguments) == expected, arguments
    with pytest.raises(MailfilterError, match="expected a time"):
        ids(site, "--since", "lately")


def test_a_batch_that_comes_twice_counts_once_and_a_damaged_one_stops_nothing(site):
    history_queue.put(site.config, RECORDS)
    (history_queue.queue_folder(site.config) / "0-damaged").write_bytes(b"\xc1")
    not_text = history_queue.waiting(site.config)[-1].read_bytes().replace(b"77AB", b"\xff" * 4)
    (history_queue.queue_folder(site.config) / "0-not-text").write_bytes(not_text)
    assert ids(site) == "a1 b2 c3"
    history_queue.put(site.config, RECORDS)
    assert ids(site) == "a1 b2 c3"
    assert not history_queue.waiting(site.config)
    with Database(site.config).read() as db:
        assert sum(number for *_, number in history.traffic(db, 0)) == 3


@pytest.mark.parametrize(
    "subject", ["[EXTERNAL] Minutes", "Wait\u2026 Acme\u2122 \u2764\ufe0f", "P\u0430yPal", "Very long " * 30]
)
def test_a_subject_is_found_as_its_reader_saw_it(site, subject):
    found = record_of(site.decision(f"Subject: {subject}\r\n\r\nHello.\r\n".encode()))
    assert Query(subject=subject).matches(found) and Query(subject=f"[SPAM] {subject}").matches(found)
    assert not Query(subject="[SPAM]").matches(found)


def test_paging_misses_no_record_of_the_same_instant(site, monkeypatch):
    monkeypatch.setattr(admin, "PAGE", 2)
    history_queue.put(site.config, [record(f"{number}") for number in range(5)])
    assert ids(site) == "0 1 2 3 4"


def test_old_records_expire(site, monkeypatch):
    monkeypatch.setattr(history, "AT_ONCE", 2)
    old = [record(f"old{number}", 31 * 86400, identity="x") for number in range(5)]
    history_queue.put(site.config, [*old, record("kept", 29 * 86400, identity="y")])
    assert ids(site) == "kept"
    with pytest.raises(MailfilterError, match="30 days"):
        site.run("explain", "old1")
    database = Database(site.config)
    list(history.expire(site.config, database))
    with database.read() as db:
        assert [each.id for each in history.search(db, Query(), 10)] == ["kept"]
        assert list(history.latest_by_identity(db, ["x", "y"])) == ["y"]
        assert len(history.traffic(db, 0)) == 1
