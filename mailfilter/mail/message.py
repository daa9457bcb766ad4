"""A message, as extractors see it."""

import re
from collections.abc import Callable
from typing import ClassVar

from mailfilter.mail import content, mime
from mailfilter.mail.addresses import NamedAddress, named_addresses
from mailfilter.mail.budget import Buffer, whole, within_budget
from mailfilter.mail.content import Attachment
from mailfilter.mail.identity import identity_of
from mailfilter.mail.lazy import lazy
from mailfilter.mail.links import Link, all_links
from mailfilter.mail.lookalikes import undisguise
from mailfilter.mail.subjects import untagged

TEXT_CHARACTERS = 32_000
HEADER_CHARACTERS = 2000
_LINE_BREAK = re.compile(r"\n\s*")  # It takes in blank lines, so that padding costs no step per line.

SENDER_HEADERS = frozenset(
    """
    from sender reply-to to cc subject date message-id in-reply-to references organization thread-topic
    mime-version content-type content-transfer-encoding content-disposition content-language
    user-agent x-mailer x-mimeole x-priority x-msmail-priority importance x-accept-language
    precedence auto-submitted errors-to list-id list-post list-unsubscribe list-unsubscribe-post mailing-list
    """.split()  # noqa: SIM905
)
"""Fields that the sender writes, and that delivery leaves alone."""


def _readable(texts: list[str]) -> str:
    """The texts within the budget, which blank space and invisible characters do not use up."""
    text = "\n".join(texts)
    if len(text) <= TEXT_CHARACTERS:
        return undisguise(text).strip()[:TEXT_CHARACTERS]
    kept = ""
    for start in range(0, len(text), TEXT_CHARACTERS):
        kept += _squeezed(undisguise(text[start : start + TEXT_CHARACTERS]))
        if len(kept) > TEXT_CHARACTERS:
            break
    return kept.strip()[:TEXT_CHARACTERS]


def _squeezed(piece: str) -> str:
    """A piece of text with single spaces. It keeps its lines, unless it is nearly all blank."""
    marked = f"|{piece}|"  # so that a space at either end is kept
    lines = "\n".join(map(" ".join, map(str.split, _LINE_BREAK.split(marked))))
    return (lines if 4 * len(lines) > len(piece) else lines.replace("\n", " "))[1:-1]


class Message:
    """One message. It is parsed on first use, within the scan budget; nothing here raises on bad mail."""

    guarded_read: ClassVar[Callable[["Message"], content.Content] | None] = None
    """A process that handles stored mail sets this, so that no first use of a message can hang or fail."""

    def __init__(self, raw: Buffer) -> None:
        self.raw = raw
        """The bytes as received: a read-only buffer, which a part must not keep."""

    def parse(self) -> None:
        """Read the header, the MIME parts and the text now, instead of on first use."""
        _ = self.sender_headers, self.text

    @lazy
    def scanned(self) -> bytes:
        """The bytes that the scan budget reads. A message made of them has the same features."""
        return within_budget(self.raw)

    @lazy
    def _content(self) -> content.Content:
        return Message.guarded_read(self) if Message.guarded_read else content.read(self.scanned)

    @lazy
    def headers(self) -> dict[str, list[str]]:
        """Every field's decoded values, by lower-case name. Delivery and other filters add to these."""
        return mime.decoded_fields(self._content.fields, self._content.fields)

    def has_any(self, names: frozenset[str]) -> bool:
        """Whether the header has a field of one of these lower-case names."""
        return not self._content.fields.keys().isdisjoint(names)

    def header(self, name: str) -> str:
        """A field's first value, or an empty string."""
        return mime.decoded(self._content.fields.get(name.lower(), [""])[0])

    @lazy
    def sender_headers(self) -> dict[str, list[str]]:
        """The `headers` that are safe to learn from: the same on the wire as in a mailbox."""
        fields = mime.decoded_fields(self._content.fields, SENDER_HEADERS)
        if "subject" in fields:
            fields["subject"] = [undisguise(untagged(fields["subject"][0].strip()[:HEADER_CHARACTERS]))]
            if not fields["subject"][0]:  # a filter may have added the field just for its tag
                del fields["subject"]
        return fields

    @property
    def subject(self) -> str:
        """The subject, without any filter's tag."""
        return self.sender_headers.get("subject", [""])[0]

    def addresses(self, name: str) -> list[NamedAddress]:
        """The names and addresses in the first field of this name, such as `reply-to`."""
        return named_addresses(mime.as_written(self._content.fields.get(name.lower(), [""])[0]))

    @lazy
    def _author(self) -> NamedAddress:
        found = self.addresses("from")
        return found[0] if found else NamedAddress(self.header("from")[:HEADER_CHARACTERS], "")

    @property
    def sender(self) -> str:
        """The address in `From`, in lower case, or an empty string. Anybody can forge it."""
        return self._author.address

    @property
    def sender_name(self) -> str:
        """The display name in `From`, with disguised letters made plain, or an empty string."""
        return undisguise(self._author.name)

    @lazy
    def text(self) -> str:
        """What a reader sees: HTML is rendered, and disguised letters are made plain."""
        return _readable(self._content.texts)

    @property
    def html_text(self) -> str:
        """The part of `text` that the HTML shows."""
        texts = [page.text for page in self._content.pages]
        return self.text if texts == self._content.texts else _readable(texts)

    @lazy
    def html(self) -> str:
        """The source of the HTML that is shown, or an empty string."""
        return b"\n".join([page.source for page in self._content.pages]).replace(b"\r", b"").decode()

    @property
    def hidden_text(self) -> str:
        """Text in the HTML that a reader cannot see."""
        return " ".join([page.hidden_text for page in self._content.pages]).strip()

    @lazy
    def links(self) -> list[Link]:
        """The HTML's links, then the URLs written in the text, without any gateway's wrapping."""
        return all_links([link for page in self._content.pages for link in page.links()], self.text)

    @property
    def attachments(self) -> list[Attachment]:
        """The parts that are not shown as text. They are described, never decoded."""
        return self._content.attachments

    def attachment_bytes(self, attachment: Attachment) -> bytes | None:
        """The decoded content of one of `attachments`; None if the message is over 32 MB or unreadable."""
        return content.attachment_bytes(self.raw, attachment)

    @lazy
    def attached_messages(self) -> list["Message"]:
        """Messages forwarded as attachments. This reads the whole message, past the scan budget."""
        return [Message(raw) for raw in mime.attached_messages(whole(self.raw))]

    @lazy
    def identity(self) -> str:
        """A digest that is the same for every copy of this message, wherever it was delivered."""
        return identity_of(self.scanned)
