import bz2
import gzip
import importlib
import io
import lzma
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailfilter.api.errors import MailfilterError
from mailfilter.mail.message import Message
from mailfilter.mailboxes import Mail, Skipped, formats, mbox, read_path
from mailfilter.mailboxes.names import Role, role_of
from tests.support.mail import ham
from tests.support.saved_mail import SEPARATOR

RAW = ham(1)
zstd = importlib.import_module(formats._CODECS[b"\x28\xb5\x2f\xfd"])


def read(tmp_path, content, **options):
    (tmp_path / "file").write_bytes(content)
    return list(read_path(tmp_path / "file", **options))


SAVED = {
    "plain": RAW,
    "lf": RAW.replace(b"\r\n", b"\n"),
    "cr": RAW.replace(b"\r\n", b"\r"),
    "bom": b"\xef\xbb\xbf" + RAW,
    "blank-lines": b"\r\n \r\n" + RAW,
    "many-headers": b"X-Seal: a\n\tb\n" * 100 + RAW,
    "mbox": SEPARATOR + RAW,
    "cr-mbox": (SEPARATOR + RAW).replace(b"\r\n", b"\n").replace(b"\n", b"\r"),
    "emlx": b"%d   \n%s<?xml version='1.0'?><plist/>" % (len(RAW), RAW),
    **{codec.__name__: codec.compress(RAW) for codec in (gzip, bz2, lzma, zstd)},
    "gzipped-mbox": gzip.compress(SEPARATOR + RAW),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_message_is_the_same_however_it_was_saved(tmp_path, form):
    (mail,) = read(tmp_path, SAVED[form])
    assert Message(mail.raw).identity == Message(RAW).identity


@pytest.mark.parametrize(
    ("reason", "content"),
    [
        ("empty", b"\n"),
        ("encrypted", b"CRYPTED\x03\x07\x02"),
        ("picture", b"\x89PNG\r\n\x1a\n"),
        ("outlook", b"\xd0\xcf\x11\xe0\xa1\xb1"),
        ("archive", b"PK\x03\x04"),
        ("not-mail", b"Remember: milk\nand eggs\n"),
        ("not-mail", b"From the start it was odd.\nSo it went.\n"),
        ("not-mail", RAW.decode().encode("utf-16")),
        ("damaged", gzip.compress(RAW, mtime=0)[:-20]),
        ("index", SEPARATOR + b"Subject: DON'T DELETE THIS MESSAGE -- FOLDER INTERNAL DATA\n\n"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_mail_is_skipped_with_its_reason(tmp_path, reason, content):
    assert read(tmp_path, content) == [Skipped(str(tmp_path / "file"), reason)]


def test_plain_text_is_a_document_only_when_asked(tmp_path):
    assert read(tmp_path, b"An abstract.\n", documents=True)[0].raw == b"An abstract.\n"
    assert read(tmp_path, b"\x89PNG\r\n", documents=True)[0].reason == "picture"


def test_a_large_message_is_read_whole_and_a_bomb_is_refused(tmp_path, monkeypatch):
    large = RAW + b"line\n" * 100_000
    assert read(tmp_path, large)[0].raw == large
    monkeypatch.setattr(formats, "MAX_BYTES", 200_000)
    for content in (large, SEPARATOR + large):
        assert [item.reason for item in read(tmp_path, gzip.compress(content))] == ["too-large"]


def test_an_mbox_splits_only_at_separators(tmp_path):
    body = b"Subject: one\n\nFrom here on:\nNote: none\n>From me\n\n"
    first, second = read(tmp_path, SEPARATOR + body + b"From - Mon Jan 04 10:00:00 2027\r\n" + RAW)
    assert first == Mail(f"{tmp_path}/file:1", body.replace(b">From", b"From"), in_mbox=True)
    assert second == Mail(f"{tmp_path}/file:2", RAW, in_mbox=True)


@pytest.mark.parametrize(
    "line",
    [
        "From - Mon Jan 04 10:00:00 2027",
        "From 1790000000000000001@xxx Tue Mar 03 10:00:00 +0000 2026",
        "From ann at example.org  Mon Jan  4 10:00:00 2027",
        "From MAILER-DAEMON Mon Jan  4 10:00 PST 2027",
        "From ann Mon Jan  4 10:00:00 2027 +0100",
        "From ann@example.org Mon, 4 Jan 2027 10:00:00 +0000 (UTC)",
        "From ann@example.org 2027-01-04T10:00:00Z",
        "From ann lun. févr. 4 10:00:00 2027",
        "From ann@example.org",
        "From ",
        "From whatever an exporter writes\nReceived: by mx",
    ],
)
def test_the_separators_that_programs_write_are_known(tmp_path, line):
    assert len(read(tmp_path, SEPARATOR + b"Subject: one\n\n" + line.encode() + b"\nSubject: two\n\n")) == 2


PATCH = b"From 1a2b3c4d Mon Sep 17 00:00:00 2001\nFrom: Carol <c@example.org>\nSubject: [PATCH] fix\n\ndiff\n"


@pytest.mark.parametrize(
    "pasted",
    [
        b"From 9:00 to 11:30\nRoom: 4\n",
        b"From Monday 4 January 2027, 9:00 to 11:30\nSubject: the budget\nDate: soon\n",
        b"From Jan 4 10:00 to 12\nWhere: here\n",
        b"From Paris\nTo: Rome\n",
        PATCH,
    ],
)
def test_a_line_of_the_body_does_not_split_a_message(tmp_path, pasted):
    first = b"Subject: one\n\nSee:\n\n" + pasted + b"\n"
    assert [mail.raw for mail in read(tmp_path, SEPARATOR + first + SEPARATOR + RAW)] == [first, RAW]


def test_an_mbox_of_patches_splits_at_each(tmp_path):
    assert len(read(tmp_path, PATCH * 3)) == 3


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize(("error", "count"), [(0, 2), (-9, 4), (9, 4), (10**9, 4)])
def test_content_length_is_believed_only_if_it_ends_at_a_separator(tmp_path, line_end, error, count):
    body = b"This arrived:\n\n" + SEPARATOR + b"Subject: inner\n\ntext\n"
    message = SEPARATOR + b"Subject: outer\nContent-Length: %d\n\n%b\n" % (len(body) + error, body)
    found = read(tmp_path, (message * 2).replace(b"\n", line_end))
    assert len(found) == count
    assert found[-1].raw.split()[-1] == b"text"


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.integers(0, 900), min_size=1, max_size=6), st.integers(1, 700))
def test_an_mbox_splits_alike_wherever_its_pieces_end_and_whatever_is_too_large(lengths, piece):
    messages = [b"Subject: s\n\n" + b"x" * length + b"\n\n" for length in lengths]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mbox, "_PIECE", piece)
        patch.setattr(mbox, "_LOOKAHEAD", 70)
        found = list(mbox.split("", SEPARATOR, io.BytesIO(SEPARATOR.join(messages)), 500))
    assert [item.raw if isinstance(item, Mail) else item.reason for item in found] == [
        raw if len(raw) <= 500 else "too-large" for raw in messages
    ]


def test_a_tree_of_maildirs_and_mh_folders_is_read_in_order(tmp_path):
    expected = {
        ".Lists/cur/2:2,S": None,
        "dovecot.index.log": "index",
        "mh/,2": "temporary",
        "mh/.mh_sequences": "index",
        "mh/1": None,
        "new/.1.Xa3f": "temporary",
        "new/1": None,
        "tmp/3": "temporary",
    }
    for name in expected:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(RAW)
    (tmp_path / "mh/loop").symlink_to(tmp_path)
    (tmp_path / "y-dangling").symlink_to("nowhere")
    os.mkfifo(tmp_path / "z-pipe")
    found = [
        (os.path.relpath(item.path, tmp_path), getattr(item, "reason", None)) for item in read_path(tmp_path)
    ]
    assert found == [*expected.items(), ("y-dangling", "unreadable"), ("z-pipe", "unreadable")]


def test_a_missing_path_is_an_error(tmp_path):
    with pytest.raises(MailfilterError, match="no such file"):
        list(read_path(tmp_path / "absent"))


def test_folders_are_known_by_their_common_names():
    trash = [
        ".Trash",
        ".INBOX.trash.2026",
        ".Deleted Items",
        "Bin",
        ".Gel&APY-schte Elemente",
        ".&BBoEPgRABDcEOAQ9BDA-",
    ]
    assert {role_of(name) for name in trash} == {Role.TRASH}
    assert {role_of(name) for name in (".Junk E-mail", ".spam")} == {Role.JUNK}
    assert {role_of(name) for name in (".Robin", ".Archive", ".Trashy novels", ".R&-D")} == {Role.KEPT}
