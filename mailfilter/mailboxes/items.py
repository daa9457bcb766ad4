"""What reading gives: a message, or the reason why there is none."""

from enum import StrEnum

import msgspec


class Reason(StrEnum):
    INDEX = "index"
    TEMPORARY = "temporary"
    EMPTY = "empty"
    ENCRYPTED = "encrypted"
    PICTURE = "picture"
    OUTLOOK = "outlook"
    ARCHIVE = "archive"
    NOT_MAIL = "not-mail"
    DAMAGED = "damaged"
    TOO_LARGE = "too-large"
    UNREADABLE = "unreadable"
    NO_ATTACHMENT = "no-attachment"
    MISFILED = "misfiled"
    DELETED = "deleted"
    NOT_MAILDIR = "not-maildir"
    UNPARSABLE = "unparsable"

    @property
    def advice(self) -> str:
        return _ADVICE[self]


_ADVICE = {
    Reason.INDEX: "a mail program's index or settings",
    Reason.TEMPORARY: "in tmp/, hidden, or named as an unfinished copy",
    Reason.EMPTY: "it is empty",
    Reason.ENCRYPTED: "ciphertext; for encrypted mailboxes, learn through IMAPSieve",
    Reason.PICTURE: "a picture; save the message itself as .eml",
    Reason.OUTLOOK: "Outlook's own format; forward it as an attachment, or export it as .eml with msgconvert",
    Reason.ARCHIVE: "a zip or tar archive; unpack it",
    Reason.NOT_MAIL: "it does not start with mail headers; save the message's source as .eml, not in UTF-16",
    Reason.DAMAGED: "compressed data that is corrupt or cut short",
    Reason.TOO_LARGE: "a message of over 128 MB",
    Reason.UNREADABLE: "it is missing or cannot be read; check its permissions",
    Reason.NO_ATTACHMENT: "a report with no attached message; forward the message as an attachment",
    Reason.MISFILED: "its folder, mbox, keyword, spam mark or Gmail label says trash, or the other class",
    Reason.NOT_MAILDIR: "a Junk folder in another format, such as sdbox; learn through IMAPSieve",
    Reason.DELETED: "it was deleted or moved, and only waits to be expunged",
    Reason.UNPARSABLE: "parsing it fails, takes too long or ends the process",
}


class Mail(msgspec.Struct, frozen=True, gc=False):
    path: str
    """The file. A message of an mbox that holds several has `:N` added, counting from 1."""
    raw: bytes
    in_mbox: bool = False
    document: bool = False
    """It is plain text with no mail header."""


class Skipped(msgspec.Struct, frozen=True, gc=False):
    path: str
    reason: Reason

    def __str__(self) -> str:
        return f"{self.path}: {self.reason} ({self.reason.advice})"
