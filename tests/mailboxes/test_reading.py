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

SEPARATOR = b"From ann@example.org Mon Jan  4 10:00:00 2027\n"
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
    assert first == Mail(f"{tmp_path}/file:1", body.replace(b">From", b"From"))
    assert second == Mail(f"{tmp_path}/file:2", RAW)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.integers(0, 900), min_size=1, max_size=6), st.integers(1, 700))
def test_an_mbox_splits_alike_wherever_its_pieces_end(lengths, piece):
    messages = [b"Subject: s\n\n" + b"x" * length + b"\n\n" for length in lengths]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mbox, "_PIECE", piece)
        assert [
            mail.raw for mail in mbox.split("", b"", io.BytesIO(SEPARATOR.join(messages)), 10**6)
        ] == messages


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
