"""What mail programs note on a message that they keep among others: that it is deleted, or is junk."""

import csv
import re
import stat
from email.errors import HeaderParseError
from email.header import decode_header, make_header
from pathlib import Path

from mailfilter.mail.fields import field_pattern, header_end
from mailfilter.mailboxes.items import Mail

_HEADER_BYTES = 1 << 16
_MAILDIR_FLAGS = re.compile(r"[:;!]2,([A-Za-z]*)\Z")
"""Where a file's name cannot have a colon, programs write one of the other two."""
_DELETED_BIT = {b"x-mozilla-status": 0x8, b"x-mozilla-status2": 0x200000}
"""Thunderbird's: expunged but not yet compacted, and marked as deleted on the IMAP server."""
_MOZILLA = re.compile(rb"\n(x-mozilla-status2?): *([0-9a-f]{1,8})(?=\s)")
_STATUS = re.compile(rb"\nx-status: *[aft]*d[aft]*\s|\nx-evolution: *[0-9a-f]+-[0-9a-f]{3}[2367abef][\s;]")
"""Mutt's and Dovecot's flag for deleted mail, and Evolution's."""
_KEYWORDS = re.compile(rb"\nx-(?:keywords|mozilla-keys):(.*)")
_GMAIL_LABELS = field_pattern("x-gmail-labels")


def trashed_in_maildir(path: str) -> bool:
    """Whether a file has the `T` flag: it was deleted or moved, and waits to be expunged."""
    return bool((flags := _MAILDIR_FLAGS.search(path)) and "T" in flags[1])


def deleted_in_mbox(mail: Mail) -> bool:
    """Whether a message was deleted or moved, and stays only until its mbox is compacted."""
    if not mail.in_mbox:
        return False
    header = b"\n" + _header(mail).lower()
    own = dict(reversed(_MOZILLA.findall(_above_the_senders(header))))  # the topmost of each name
    by_thunderbird = any(int(bits, 16) & _DELETED_BIT[name] for name, bits in own.items())
    return by_thunderbird or bool(_STATUS.search(header))


def junk_in_maildir(path: str) -> bool:
    """Whether a file has the keyword `$Junk`. Dovecot writes a letter for it, and explains that in a file."""
    flags = _MAILDIR_FLAGS.search(path)
    if not flags or not (numbers := {b"%d" % (ord(flag) - ord("a")) for flag in flags[1] if flag.islower()}):
        return False
    legend = Path(path).parent.parent / "dovecot-keywords"
    try:
        if not stat.S_ISREG(legend.lstat().st_mode):  # a user's pipe or link must not hold up the learner
            return False
        with legend.open("rb") as file:
            lines = [line.partition(b" ") for line in file.read(_HEADER_BYTES).splitlines()]
    except OSError:
        return False
    return _say_junk(b" ".join(keyword for number, _, keyword in lines if number in numbers))


def junk_in_mbox(mail: Mail) -> bool:
    """Whether a message has the keyword `$Junk`, as Dovecot or Thunderbird write it in an mbox."""
    return mail.in_mbox and _say_junk(b" ".join(_KEYWORDS.findall(b"\n" + _header(mail).lower())))


def _say_junk(keywords: bytes) -> bool:
    """A mail program that marks a message as not junk may leave another's `$Junk` in place."""
    words = set(keywords.lower().replace(b"$", b"").replace(b",", b" ").split())
    return b"junk" in words and words.isdisjoint((b"notjunk", b"nonjunk"))


def gmail_labels(mail: Mail) -> list[str] | None:
    """The labels of a message that Google Takeout exported, or None for any other."""
    if b"X-Gmail-Labels" not in mail.raw[:2000]:
        return None
    if not (field := _GMAIL_LABELS.search(_above_the_senders(_header(mail)))):
        return None
    text = " ".join(field["value"].decode(errors="replace").split())
    try:
        text = str(make_header(decode_header(text)))
    except (HeaderParseError, LookupError, ValueError):
        return [text]
    return [label.strip() for row in csv.reader([" ".join(text.split())]) for label in row]


def _header(mail: Mail) -> bytes:
    return mail.raw[: header_end(mail.raw, _HEADER_BYTES)]


def _above_the_senders(header: bytes) -> bytes:
    """The fields above the first `Received`. Those below it may be the sender's own invention."""
    return re.split(rb"(?i)(?<=\n)received:", header, maxsplit=1)[0]
