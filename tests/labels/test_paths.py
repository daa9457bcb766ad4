"""`learn`, `evaluate` and the watched folders agree on which mail a PATH stands for."""

from pathlib import Path

import pytest

from mailfilter.api.errors import MailfilterError
from mailfilter.evaluation.corpus import read_examples
from mailfilter.mail.message import Message
from tests.support.mail import ham, spam
from tests.support.saved_mail import mbox, reported


def gmail(labels, raw):
    return b"X-GM-THRID: 1\nX-Gmail-Labels: %b\nReceived: by mx\n%b" % (labels, raw)


def thunderbird(status, raw, second=b"00000000"):
    return b"X-Mozilla-Status: %b\nX-Mozilla-Status2: %b\nReceived: by mx\n%b" % (status, second, raw)


FILES = {
    "takeout/All mail Including Spam and Trash.mbox": mbox(
        gmail(b'Inbox,"Spam, eggs",Opened', ham(1)),
        gmail(b"Category Promotions,\n Spam", spam(1)),
        gmail(b"Trash", ham(2)),
        gmail(b"=?UTF-8?Q?Ge=C3=B6ffnet,Papierkorb?=", ham(3)),
    ),
    "labels/Unread.mbox": mbox(gmail(b"Unread", ham(1)), gmail(b"Spam,Unread", spam(1))),
    "labels/Missed.mbox": mbox(gmail(b"Inbox,Missed", spam(2))),
    "labels/Trash.mbox": mbox(gmail(b"Trash", ham(2))),
    "mistake.eml": gmail(b"Spam", ham(4)),
    "[Gmail].sbd/Inbox": mbox(
        thunderbird(b"0001", ham(1)),
        thunderbird(b"0009", spam(1)),
        thunderbird(b"0001", spam(2), b"00210000"),
        b"X-Status: AD\n" + spam(3),
        b"X-Mozilla-Keys: $label1 Junk    \n" + spam(7),
        thunderbird(b"0001", ham(2)),
    ),
    "[Gmail].sbd/Inbox.msf": b"// <!-- <mdb:mork:z v=1.4/> -->",
    "[Gmail].sbd/Junk": mbox(
        thunderbird(b"0001", spam(1)),
        thunderbird(b"0009", ham(2)),
        b"Received: by mx\nX-Mozilla-Status: 0008\n" + spam(4),
    ),
    "[Gmail].sbd/Junk-1": mbox(spam(5), spam(6)),
    "vmail/README": b"Ask Ann before you touch this.\n",
    "vmail/example.com/ann/dovecot-keywords": b"0 $Forwarded\n1 $Junk\n2 NonJunk\n",
    "vmail/example.com/ann/cur/0:2,Sab": spam(9),
    "vmail/example.com/ann/cur/1:2,Sbc": ham(1),
    "vmail/example.com/ann/cur/2:2,ST": spam(1),
    "vmail/example.com/ann/.Archive/cur/3;2,Sb": ham(2),
    "vmail/example.com/ann/.Archive/cur/4;2,T": spam(2),
    "vmail/example.com/ann/.Junk/cur/5:2,": reported(spam(3)),
    "vmail/example.com/ann/.Junk/cur/6:2,T": ham(3),
    "vmail/example.com/ann/.Trash/cur/7:2,": ham(4),
    "vmail/example.org/bob/new/8": ham(5),
    "vmail/example.org/bob/.Junk/new/9": spam(4),
    "vmail/example.org/bob/.Caught/new/10": spam(5),
}
BOB = "vmail/example.org/bob"
CASES = {
    "takeout": (["takeout"], ["takeout"], [1], [1]),
    "gmail-labels": (["labels/Unread.mbox", "labels/Trash.mbox"], ["labels/Missed.mbox"], [1, 2], [2]),
    "one-message": (["mistake.eml"], ["vmail/example.com/ann/cur/2:2,ST"], [4], [1]),
    "thunderbird": (["[Gmail].sbd"], ["[Gmail].sbd/Junk"], [1, 2], [1, 4]),
    "wildcards-name-nothing": (["[Gmail].sbd/*"], ["[Gmail].sbd/Junk-1"], [1, 2], [5, 6]),
    "junk-glob": (["vmail"], ["vmail/*/*/.Junk", f"{BOB}/.Caught"], [1, 2, 5], [3, 4, 5]),
    "any-depth": (["vmail/*/*"], ["**/.Caught", "link/.Caught"], [1, 2, 5], [5]),
    "spelled-out": ([f"{BOB}/.*", f"{BOB}/new"], ["link/.Caught"], [5], [5]),
}


@pytest.fixture(autouse=True)
def files(site, monkeypatch):
    monkeypatch.chdir(site.folder)
    for name, content in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)
    Path("link").symlink_to(BOB)


def expected(hams, spams):
    wanted = [(ham(number), "ham") for number in hams] + [(spam(number), "spam") for number in spams]
    return sorted((Message(raw).identity, label) for raw, label in wanted)


def stored(site):
    return sorted((row["id"], row["label"]) for row in site.rows("examples", "list"))


@pytest.mark.parametrize("case", CASES)
def test_learn_and_evaluate_read_the_same_mail(site, case):
    ham_paths, spam_paths, *numbers = CASES[case]
    site.run("learn", *(f"--ham={path}" for path in ham_paths), *(f"--spam={path}" for path in spam_paths))
    assert stored(site) == expected(*numbers)
    examples = read_examples([*map(Path, ham_paths)], [*map(Path, spam_paths)], print)
    assert sorted((each.identity, "spam" if each.spam else "ham") for each in examples) == expected(*numbers)


def test_watched_folders_skip_the_same_mail(site):
    site.configure('[learning]\nham = ["takeout", "[Gmail].sbd"]\nspam = ["vmail/example.com/ann/.Junk"]')
    site.scan()
    assert stored(site) == expected([1, 2], [3])


def test_each_match_of_a_glob_is_a_source(site):
    site.run("learn", "--spam", "vmail/*/*/.Junk")
    assert [row["source"] for row in site.rows("examples", "sources")] == [
        f"learn:{site.folder}/vmail/{user}/.Junk" for user in ("example.com/ann", "example.org/bob")
    ]


@pytest.mark.parametrize(("path", "complaint"), [("vmail/*/.Spam", "nothing matches it"), ("", "is empty")])
def test_a_path_that_stands_for_nothing_is_an_error_and_nothing_is_learned(site, path, complaint):
    with pytest.raises(MailfilterError, match=complaint):
        site.run("learn", "--ham", "vmail", "--spam", path)
    assert stored(site) == []


def test_deleted_mail_can_be_forgotten(site):
    site.run("learn", "--spam", "-", stdin=spam(1))
    site.run("learn", "--forget", "vmail")
    assert stored(site) == []


def test_evaluate_sees_the_verdict_that_a_report_gave():
    (example,) = read_examples([], [Path("vmail/example.com/ann/.Junk")], print)
    assert example.marks["SpamAssassin"].spam
    assert b"scanner" not in example.raw
