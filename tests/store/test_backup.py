import gzip

import pytest

from mailfilter.api.errors import MailfilterError
from mailfilter.cli.storing import open_node
from mailfilter.store import moves, schema
from tests.support.mail import ham, spam
from tests.support.site import Site

FIRST_FORMAT = b"""{"format":"mailfilter-examples","version":1}
{"identity":"ab","labels":{"user:ann":["spam",4e9],"folder:ham":[null,1.5]},"raw":"U3ViamVjdDogaGkKCg=="}
"""


def test_a_backup_moves_a_site_with_its_sources_times_and_forgetting(site, tmp_path):
    old = Site(tmp_path / "old")
    old.drop("ham", ham(1), ham(2))
    old.drop("spam", spam(1) + b"\xff\0")
    old.scan()
    old.run("learn", "--forget", "-", stdin=ham(2))
    old.run("backup", file := tmp_path / "examples.gz")
    site.drop("ham", ham(2))
    for _ in range(2):
        site.run("restore", file)
    site.scan()
    assert site.rows("examples", "list") == old.rows("examples", "list")
    site.run("backup", again := tmp_path / "again.gz")
    assert gzip.decompress(again.read_bytes()).count(b"\n") == 4
    assert file.stat().st_mode & 0o777 == 0o600


def test_the_first_format_is_restored_and_a_bad_file_changes_nothing(site, tmp_path):
    file = tmp_path / "backup"
    for content, complaint in (
        (gzip.compress(FIRST_FORMAT)[:-6], "damaged"),
        (ham(1), "not a backup"),
        (gzip.compress(FIRST_FORMAT.replace(b":1}", b":99}")), "later release"),
    ):
        file.write_bytes(content)
        with pytest.raises(MailfilterError, match=complaint):
            site.run("restore", file)
    assert site.rows("examples", "list") == []
    file.write_bytes(gzip.compress(FIRST_FORMAT))
    site.run("restore", file)
    assert [(row["source"], row["subject"]) for row in site.rows("examples", "list")] == [("user:ann", "hi")]


def test_preferences_and_labels_set_aside_come_along_and_the_later_choice_stands(site, tmp_path):
    def preferences(each):
        with open_node(each.config).database.read() as db:
            return {
                (user, sender): preference.wish.name for user, sender, preference, _ in moves.preferences(db)
            }

    old = Site(tmp_path / "old")
    old.run("learn", "--spam", "-", "--user", "ann", stdin=spam(1))
    with open_node(old.config).database.write() as db:
        db.execute(schema.examples.update().values(standing="held"))
        for sender in "kept.example", "changed.example":
            moves.choose(db, "bob", sender, wanted=True)
    old.run("backup", file := tmp_path / "examples.gz")
    with open_node(site.config).database.write() as db:
        moves.choose(db, "bob", "changed.example", wanted=False)
    for _ in range(2):
        site.run("restore", file)
    assert sorted(preferences(old).values()) == ["ALWAYS", "ALWAYS", "JUNKED"]
    assert preferences(site) == preferences(old) | {("bob", "changed.example"): "NEVER"}
    assert [row["set_aside"] for row in site.rows("examples", "list")] == ["held"]


def test_an_empty_store_does_not_replace_a_backup(site):
    (file := site.folder / "examples.gz").write_bytes(b"last night's")
    with pytest.raises(MailfilterError, match="nothing to back up"):
        site.run("backup", file)
    assert file.read_bytes() == b"last night's"
