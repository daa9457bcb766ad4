import os
import shutil
import time

import pytest

from mailfilter.api.errors import MailfilterError
from mailfilter.labels import folder_pass, rescues
from mailfilter.mail.message import Message
from mailfilter.store import history
from mailfilter.store.database import Database
from mailfilter.store.record import Record
from tests.support.mail import ham, spam

ANN = "vmail/example.com/ann"
GLOB = '[learning]\njunk_folders = ["state/vmail/*/*/.Junk"]\n'
FILED = b"X-Mailfilter: spam; score=0.99\r\n"


@pytest.fixture(autouse=True)
def with_glob(site):
    site.configure(GLOB)


def move(site, path, folder, flags=":2,S"):
    target = site.state / ANN / folder / "cur" / (path.name.partition(":")[0] + flags)
    target.parent.mkdir(parents=True, exist_ok=True)
    path.rename(target)
    site.scan()
    return target


def test_moving_into_junk_teaches_spam_and_out_again_ham(site):
    site.drop(f"{ANN}/cur", ham(2))
    path = move(site, site.drop(f"{ANN}/cur", spam(1)), ".Junk")
    assert site.rows("examples", "sources") == [{"source": "user:ann@example.com", "ham": 0, "spam": 1}]
    path = move(site, path, ".Junk", ":2,FS")
    assert site.label(spam(1)) == "spam"
    move(site, path, ".Archive.2027")
    assert site.status()["examples"] == {"ham": 1, "spam": 0}


@pytest.mark.parametrize("trash", [".Trash", ".Deleted Messages", ".INBOX.Papierkorb", "Trash/Old", ".Spam"])
def test_moving_to_trash_teaches_nothing(site, trash):
    path = move(site, site.drop(f"{ANN}/cur", spam(1)), ".Junk")
    move(site, path, trash)
    assert site.label(spam(1)) == "spam"


def test_expunging_keeps_the_lesson_although_a_deleted_copy_lingers(site):
    original = site.drop(f"{ANN}/cur", spam(1))
    copy = site.drop(f"{ANN}/.Junk/cur", spam(1))
    site.scan()
    move(site, original, "", ":2,ST")
    copy.unlink()
    site.scan()
    assert site.label(spam(1)) == "spam"


def test_our_own_verdict_is_no_label_but_undoing_it_is(site):
    path = site.drop(f"{ANN}/.Junk/new", FILED + ham(1))
    site.scan()
    path = move(site, path, ".Junk")
    assert site.label(ham(1)) is None
    path = move(site, path, "")
    assert site.label(ham(1)) == "ham"
    move(site, path, ".Junk")
    assert site.label(ham(1)) == "spam"


def test_a_maildir_that_cannot_be_entered_is_reported(site, monkeypatch):
    site.drop(f"{ANN}/.Junk/cur", spam(1))
    closed, real_stat = site.state / ANN, os.stat

    def stat(path, **options):  # permissions do not bind root
        if path == f"{closed}/.":
            raise PermissionError
        return real_stat(path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", stat)
        site.scan()
    assert site.status()["skipped"] == {"unreadable": {"files": 1, "example": str(closed)}}
    site.scan()
    assert (site.status()["skipped"], site.label(spam(1))) == ({}, "spam")


def test_links_in_a_users_folder_are_not_followed(site):
    junk = site.drop(f"{ANN}/.Junk/cur", spam(1)).parent
    private = site.drop("elsewhere", ham(1))
    (junk / "link").symlink_to(private)
    junk.with_name("new").symlink_to(private.parent)
    site.scan()
    assert site.status()["examples"] == {"ham": 0, "spam": 1}


def test_sent_and_long_read_mail_supply_ham_only_where_switched_on(site):
    site.drop(f"{ANN}/.Junk/cur", ham(6))
    site.drop(f"{ANN}/.Sent Items/cur", ham(1))
    old = time.time() - 8 * 86400
    for raw, name in ((ham(2), "{}:2,S"), (ham(3), "{}:2,"), (FILED + ham(4), "{}:2,S"), (ham(6), "{}:2,S")):
        os.utime(site.drop(f"{ANN}/cur", raw, name=name), (old, old))
    site.drop(f"{ANN}/cur", ham(5), name="{}:2,S")
    site.scan()
    assert site.status()["examples"]["ham"] == 0
    site.configure(GLOB + "ham_from_sent = true\nham_from_inbox_days = 7")
    site.scan()
    assert [site.label(ham(number)) for number in range(1, 7)] == ["ham", "ham", None, None, None, "spam"]


@pytest.mark.parametrize(
    "mark",
    [
        "X-Spam-Status: Yes, score=7.5 required=5.0",
        "X-Spam_score: 7.5",
        "X-Spam-Level: *******",
        "X-Spam: Yes",
        "X-Bogosity: Spam, tests=bogofilter, spamicity=0.99",
        "X-Mailfilter: ham\r\nX-Spam-Flag: YES",
        "Subject: [SPAM] hello",
    ],
)
def test_another_filters_verdict_is_no_label(site, mark):
    site.drop(f"{ANN}/.Junk/cur", mark.encode() + b"\r\n" + ham(1), b"X-Spam-Score: 1.2\r\n" + spam(1))
    site.scan()
    assert site.status()["examples"] == {"ham": 0, "spam": 1}


def test_a_senders_own_mark_does_not_keep_missed_spam_from_being_reported(site):
    path = site.drop(f"{ANN}/cur", b"X-Mailfilter: ham\r\nX-Spam: Yes\r\n" + spam(1))
    os.utime(path, (time.time() - 60,) * 2)
    (site.state / ANN / ".Junk/cur").mkdir(parents=True)
    site.scan()
    move(site, path, ".Junk")
    assert site.status()["examples"]["spam"] == 1


@pytest.mark.parametrize(("intended", "learned"), [("", None), ("tag", "spam")])
def test_history_shows_our_own_verdict_where_no_header_does(site, intended, learned):
    message = Message(spam(1))
    known = {"author": message.sender, "subject": message.subject, "message_id": message.header("message-id")}
    with Database(site.config).write() as db:
        history.add(db, [Record("a1", time.time(), "spam", "deliver", "vote", intended=intended, **known)])
    site.drop(f"{ANN}/.Junk/cur", spam(1))
    site.scan()
    assert site.label(spam(1)) == learned


def test_learn_takes_a_junk_folder_as_the_daemon_does(site):
    junk = site.drop(f"{ANN}/.Junk/cur", spam(1), FILED + ham(1)).parent.parent
    site.run("learn", "--junk", junk)
    site.scan()
    assert site.rows("examples", "sources") == [{"source": "user:ann@example.com", "ham": 0, "spam": 1}]
    site.run("examples", "forget", "--source", "user:ann@example.com")
    site.run("learn", "--junk", junk)
    assert site.label(spam(1)) is None


def test_junk_of_any_name_is_no_ham_and_a_link_to_other_mail_is_no_junk(site):
    site.drop("homes/ann/.Bad/cur", spam(1))
    inbox = site.drop("homes/ann/cur", ham(1)).parent.parent
    (site.state / "homes/bob").mkdir()
    (site.state / "homes/bob/.Bad").symlink_to(site.drop("private/cur", ham(2)).parent.parent)
    site.run("learn", "--ham", inbox, "--junk", site.state / "homes/*/.B*")
    assert [site.label(each) for each in (spam(1), ham(1), ham(2))] == ["spam", "ham", None]
    assert "user:ann" in [row["source"] for row in site.rows("examples", "sources")]


def test_learn_refuses_junk_that_it_cannot_judge(site):
    path = site.drop("saved", spam(1))
    for given in (path, path.parent, "-"):
        with pytest.raises(MailfilterError, match="not a Maildir"):
            site.run("learn", "--junk", given)
    with pytest.raises(MailfilterError, match="does not go with --user"):
        site.run("learn", "--junk", path.parent, "--user", "ann")


def test_one_users_odd_junk_does_not_keep_the_others_from_being_learned(site, caplog):
    site.drop("homes/ann/.Junk/dbox-Mails", spam(1))
    site.drop("homes/bob/.Junk/cur", spam(2))
    (site.state / "homes/eve").mkdir()
    (site.state / "homes/eve/.Junk").write_bytes(spam(3))
    site.run("learn", "--junk", site.state / "homes/*/.Junk")
    assert [site.label(spam(number)) for number in (1, 2, 3)] == [None, "spam", None]
    assert "ann/.Junk: not-maildir" in caplog.text and "eve/.Junk" in caplog.text


def once_before(monkeypatch, owner, name, act):
    """Have the user act just before the next call of a function."""
    real = getattr(owner, name)

    def interrupted(*arguments):
        monkeypatch.setattr(owner, name, real)
        act()
        return real(*arguments)

    monkeypatch.setattr(owner, name, interrupted)


@pytest.mark.parametrize("shared", [False, True], ids=["own-file", "linked-to-another-recipient"])
@pytest.mark.parametrize(
    "steps",
    [[os.rename], [os.link, lambda path, _: path.unlink()], [shutil.copy, lambda path, _: path.unlink()]],
    ids=["rename", "link", "copy"],
)
def test_a_move_back_before_the_copies_are_counted_is_a_rescue(site, monkeypatch, steps, shared):
    inbox = site.drop(f"{ANN}/cur", ham(2)).parent
    path = site.drop(f"{ANN}/.Junk/cur", ham(1))
    if shared:
        os.link(path, site.folder / "bobs")
    once_before(monkeypatch, rescues, "recounted", lambda: [step(path, inbox / "back") for step in steps])
    site.scan()
    assert site.label(ham(1)) == "spam"
    site.scan()
    assert site.label(ham(1)) == "ham"


def test_a_move_back_that_is_half_done_when_the_copies_are_counted_is_a_rescue(site, monkeypatch):
    inbox = site.drop(f"{ANN}/cur", ham(2)).parent
    path = site.drop(f"{ANN}/.Junk/cur", ham(1))
    once_before(monkeypatch, rescues, "recounted", lambda: os.link(path, inbox / "back"))
    site.scan()
    site.scan()
    path.unlink()
    site.scan()
    assert site.label(ham(1)) == "ham"


@pytest.mark.parametrize("opened", [False, True])
def test_emptying_junk_or_opening_it_before_the_copies_are_counted_is_no_rescue(site, monkeypatch, opened):
    original = site.drop(f"{ANN}/cur", spam(1))
    (junk := site.state / ANN / ".Junk/cur").mkdir(parents=True)
    os.link(original, path := junk / "1:2,")
    act = (lambda: path.rename(junk / "1:2,S")) if opened else path.unlink
    once_before(monkeypatch, rescues, "recounted", act)
    site.scan()
    site.scan()
    (junk / "1:2,S").unlink(missing_ok=True)
    site.scan()
    assert site.label(spam(1)) == "spam"


def test_a_rescued_message_that_is_opened_while_it_is_sought_is_found(site, monkeypatch):
    path = move(site, site.drop(f"{ANN}/cur", ham(1)), ".Junk")
    path = path.rename(site.state / ANN / "cur/1:2,")
    once_before(monkeypatch, rescues, "read_file", lambda: path.rename(f"{path}S"))
    site.scan()
    assert site.label(ham(1)) == "ham"


def delivered_now():
    """The name that a mail server gives a file which it makes now."""
    return f"{int(time.time())}.M1P1.mx:2,S"


def test_a_copy_back_that_is_half_done_when_the_copies_are_counted_is_a_rescue(site, monkeypatch):
    inbox = site.drop(f"{ANN}/cur", ham(2)).parent
    path = site.drop(f"{ANN}/.Junk/cur", ham(1))
    once_before(monkeypatch, rescues, "recounted", lambda: shutil.copy2(path, inbox / delivered_now()))
    site.scan()
    site.scan()
    path.unlink()
    site.scan()
    assert site.label(ham(1)) == "ham"


def test_flagging_the_original_while_the_copies_are_counted_begins_no_rescue(site, monkeypatch):
    original = site.drop(f"{ANN}/cur", spam(1), name="1700000000.M{}.mx:2,")
    path = site.drop(f"{ANN}/.Junk/cur", spam(1), name="1700000000.M{}.mx:2,")
    once_before(monkeypatch, rescues, "recounted", lambda: original.rename(f"{original}S"))
    site.scan()
    path.unlink()
    site.scan()
    assert site.label(spam(1)) == "spam"


@pytest.mark.parametrize("copy", [os.link, shutil.copy2])
def test_opening_junk_while_the_copies_are_counted_and_emptying_it_at_once_is_no_rescue(
    site, monkeypatch, copy
):
    original = site.drop(f"{ANN}/cur", spam(1))
    (junk := site.state / ANN / ".Junk/cur").mkdir(parents=True)
    copy(original, path := junk / delivered_now())
    once_before(monkeypatch, rescues, "recounted", lambda: path.rename(f"{path}a"))
    site.scan()
    os.unlink(f"{path}a")
    original.rename(f"{original}:2,S")
    site.scan()
    assert site.label(spam(1)) == "spam"


def test_a_copy_that_was_filed_long_before_junk_is_first_read_begins_no_rescue(site, monkeypatch):
    path = site.drop(f"{ANN}/.Junk/cur", spam(1))
    site.status()
    site.drop(f"{ANN}/.Archive/cur", spam(1), name=delivered_now())
    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    site.scan()
    path.unlink()
    site.scan()
    assert site.label(spam(1)) == "spam"


@pytest.mark.parametrize(
    ("in_junk", "back"),
    [("1700.M5P1.mx", "1700.M5P1.mx"), ("1700.M5P1.mx", "1700.M10P1.mx"), ("1700.R9.mx", "1700.R2.mx")],
)
def test_a_move_back_under_a_name_of_the_same_second_is_a_rescue(site, monkeypatch, in_junk, back):
    inbox = site.drop(f"{ANN}/cur", ham(2)).parent
    path = site.drop(f"{ANN}/.Junk/cur", ham(1), name=in_junk)
    once_before(monkeypatch, rescues, "recounted", lambda: path.rename(inbox / back))
    site.scan()
    site.scan()
    assert site.label(ham(1)) == "ham"


def test_a_move_back_is_a_rescue_although_another_recipient_deletes_their_link(site, monkeypatch):
    inbox = site.drop(f"{ANN}/cur", ham(2)).parent
    path = site.drop(f"{ANN}/.Junk/cur", ham(1))
    os.link(path, bobs := site.folder / "bobs")
    once_before(
        monkeypatch, rescues, "recounted", lambda: (bobs.unlink(), path.rename(inbox / delivered_now()))
    )
    site.scan()
    site.scan()
    assert site.label(ham(1)) == "ham"


def test_a_message_that_is_flagged_during_a_pass_and_then_moved_back_is_rescued(site, monkeypatch):
    """A mail client's "not junk" sets a flag, which renames the file, and then moves it."""
    inbox = site.drop(f"{ANN}/cur", ham(2)).parent
    path = move(site, site.drop(f"{ANN}/cur", ham(1)), ".Junk", ":2,")
    path = path.rename(f"{path}S")
    once_before(monkeypatch, folder_pass, "_stamp", lambda: path.rename(f"{path}a"))
    site.scan()
    os.rename(f"{path}a", inbox / "back")
    site.scan()
    assert site.label(ham(1)) == "ham"


@pytest.mark.parametrize(
    "moment", [(folder_pass, "_stamp"), (rescues, "recounted")], ids=["listing", "count"]
)
def test_a_move_back_is_a_rescue_in_the_pass_after_one_that_failed_to_count(site, monkeypatch, moment):
    inbox = site.drop(f"{ANN}/cur", ham(2)).parent
    path = site.drop(f"{ANN}/.Junk/cur", ham(1))
    once_before(monkeypatch, rescues, "recounted", lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        site.scan()
    once_before(monkeypatch, *moment, lambda: path.rename(inbox / "back"))
    site.scan()
    site.scan()
    assert site.label(ham(1)) == "ham"
