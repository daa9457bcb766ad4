import os
import shutil
import time

import pytest
from msgspec.structs import replace

from mailfilter.api.errors import MailfilterError
from mailfilter.mail.message import Message
from tests.support.mail import compose, ham, spam
from tests.support.saved_mail import SEPARATOR


def test_repeats_renames_and_rescans_change_nothing(site):
    path = site.drop("spam/new", spam(1))
    site.scan()
    before = site.rows("examples", "list")
    (site.state / "spam/cur").mkdir()
    path.rename(site.state / "spam/cur/1:2,S")
    site.drop("spam", b"Delivered-To: bob@example.com\n" + spam(1).replace(b"\r\n", b"\n"))
    site.scan()
    site.run("learn", "--spam", "-", stdin=spam(1))
    assert site.rows("examples", "list") == before
    assert [(row["label"], row["source"]) for row in before] == [("spam", "folder:spam")]


def test_the_latest_label_wins_and_a_touched_file_is_not_a_new_one(site):
    first = site.drop("ham", spam(1))
    site.scan()
    site.drop("spam", spam(1))
    site.scan()
    os.utime(first)
    site.scan()
    first.rename(first.with_name("renamed"))
    site.scan()
    assert site.label(spam(1)) == "spam"
    site.drop("ham", spam(1))
    site.scan()
    assert site.label(spam(1)) == "ham"
    site.run("examples", "relabel", Message(spam(1)).identity[:8], "spam")
    site.scan()
    assert site.status()["examples"] == {"ham": 0, "spam": 1}


def test_a_file_found_late_does_not_overrule_a_later_label(site):
    site.drop("spam", ham(1))
    site.run("learn", "--ham", "-", stdin=ham(1))
    site.scan()
    assert site.label(ham(1)) == "ham"


def test_a_moved_directory_relabels_its_mail(site):
    site.drop("spam/batch", ham(1))
    site.scan()
    for origin, label in (("spam", "ham"), ("ham", "spam")):
        (site.state / origin / "batch").rename(site.state / label / "batch")
        site.scan()
        assert site.label(ham(1)) == label


def test_a_forgotten_message_stays_forgotten_until_it_is_given_again(site):
    single = site.drop("spam", spam(1))
    mbox = site.drop("spam", SEPARATOR + spam(2) + b"\n" + SEPARATOR + spam(3))
    site.scan()
    site.run("learn", "--forget", single)
    site.run("examples", "forget", Message(spam(2)).identity)
    mbox.write_bytes(mbox.read_bytes() + b"\n" + SEPARATOR + spam(4))
    single.rename(single.with_name("other"))
    site.scan()
    assert [site.label(spam(number)) for number in (1, 2, 3, 4)] == [None, None, "spam", "spam"]
    site.drop("spam", spam(1))
    site.scan()
    assert site.label(spam(1)) == "spam"


def test_forgetting_outlasts_a_copy_of_the_state_folder(site):
    site.drop("spam", spam(1), spam(2))
    site.scan()
    site.run("examples", "forget", Message(spam(1)).identity)
    shutil.copytree(site.state, site.folder / "copy")
    site.config = replace(site.config, state=site.folder / "copy")
    site.scan()
    assert site.rows("status", "--state", site.folder / "copy")[0]["examples"]["spam"] == 1


def test_forgetting_a_source_brings_back_what_others_said(site):
    site.drop("ham", ham(1), ham(2))
    site.scan()
    site.drop("spam", ham(1), spam(1))
    site.scan()
    site.run("examples", "forget", "--source", "folder:spam")
    site.scan()
    assert site.rows("examples", "sources") == [{"source": "folder:ham", "ham": 2, "spam": 0}]
    with pytest.raises(MailfilterError, match="no label came from"):
        site.run("examples", "forget", "--source", "folder:spam")


def test_a_user_can_forget_only_their_own_label(site):
    site.run("learn", "--spam", "-", stdin=spam(1))
    site.run("learn", "--ham", "-", "--user", "ann@example.com", stdin=spam(1))
    site.run("learn", "--forget", "-", "--user", "ann@example.com", stdin=spam(1))
    assert site.label(spam(1)) == "spam"


def test_forgotten_mail_leaves_the_model_exactly(site):
    site.teach(15)
    before = site.rows("classify", "-", stdin=ham(500))[0]["score"]
    site.run("learn", "--spam", "-", stdin=ham(500))
    site.run("train")
    assert site.rows("classify", "-", stdin=ham(500))[0]["score"] != before
    site.run("learn", "--forget", "-", stdin=ham(500))
    site.run("train")
    assert site.rows("classify", "-", stdin=ham(500))[0]["score"] == before


def test_the_most_doubtful_example_is_the_mislabelled_one(site):
    site.drop("spam", ham(999))
    site.teach(20)
    assert site.rows("examples", "list", "--doubtful")[0]["id"] == Message(ham(999)).identity


def test_odd_bytes_in_mail_and_names_are_stored_and_shown_as_text(site):
    raw = compose("a@example.org", "=?utf-8?q?=1B[2J=00'; --?=", "body\0")
    site.drop("spam", raw, b"junk", name=os.fsdecode(b"\xff{}"))
    site.scan()
    assert "\\x1b[2J" in site.run("examples", "list")
    assert "\\xff" in site.status()["skipped"]["not-mail"]["example"]
    assert "body\0" in site.run("examples", "show", Message(raw).identity)


@pytest.mark.parametrize(("command", "outcome"), [(("relabel", "ham"), "ham"), (("forget",), None)])
def test_a_label_dated_in_the_future_yields_to_the_next_one(site, monkeypatch, command, outcome):
    with monkeypatch.context() as wrong_clock:
        next_year = time.time() + 365 * 86400
        wrong_clock.setattr(time, "time", lambda: next_year)
        site.run("learn", "--spam", "-", stdin=ham(1))
    site.run("examples", command[0], Message(ham(1)).identity, *command[1:])
    assert site.label(ham(1)) == outcome
