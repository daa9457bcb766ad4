import sqlite3

from mailfilter.adjust.senders.known import SCHEMA, Known
from mailfilter.adjust.senders.sightings import Kind
from mailfilter.scratchpad import Scratchpad


def test_a_reader_never_finds_the_file_without_its_tables(tmp_path, monkeypatch, caplog):
    path, connect, found = tmp_path / "published" / "senders.sqlite", sqlite3.connect, []

    def look(_statement):
        if path.exists():
            found.append(Known(path).labelled(Kind.DOMAIN, "", "shop.example"))

    def watched(*arguments, **options):
        connection = connect(*arguments, **options)
        if not options.get("uri"):  # Only the reader opens it by its URI.
            connection.set_trace_callback(look)
        return connection

    monkeypatch.setattr(sqlite3, "connect", watched)
    with Scratchpad(path, SCHEMA, wait=1).transaction():
        pass
    assert set(found) == {(0, 0)}
    assert caplog.messages == []


def test_a_file_that_was_deleted_while_in_use_is_made_again_without_its_old_log(tmp_path):
    path, schema = tmp_path / "notes.sqlite", "CREATE TABLE IF NOT EXISTS notes (text TEXT);"
    first, second = (Scratchpad(path, schema, wait=1) for _ in range(2))
    with first.transaction() as notes:
        notes.execute("INSERT INTO notes VALUES ('old')")
    path.unlink()
    with second.transaction() as notes:
        notes.execute("INSERT INTO notes VALUES ('new')")
    with first.transaction() as notes:
        assert notes.execute("SELECT text FROM notes").fetchall() == [("new",)]
