"""What a mail reader would show of a message."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

from fast_mail_parser import ParseError

from mailfilter.mail import markup, mime
from mailfilter.mail.budget import SEARCH_BYTES, Buffer
from mailfilter.mail.charsets import as_text
from mailfilter.mail.markup_budget import MAX_TAGS

_FIELD = re.compile(rb"[ \t]*[!-9;-~]+[ \t]*:")


@dataclass(frozen=True, slots=True)
class Attachment:
    mimetype: str
    filename: str
    size: int
    """Encoded bytes, as far as the scan budget reads."""
    position: int = field(default=0, compare=False, repr=False)
    """Which of the message's attachments it is."""


@dataclass(slots=True)
class Content:
    headers: dict[str, list[str]]
    texts: list[str] = field(default_factory=list)
    pages: list[markup.Page] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    files: list[mime.Part] = field(default_factory=list)


def attachment_bytes(raw: Buffer, attachment: Attachment) -> bytes | None:
    if len(raw) > SEARCH_BYTES:
        return None
    with suppress(ParseError, IndexError):
        return read(bytes(raw).replace(b"\r\n", b"\n")).files[attachment.position].content
    return None


def read(data: bytes) -> Content:
    """Read a message with LF line ends. What cannot be parsed is taken as text."""
    if _FIELD.match(data):
        for repair in (bytes, mime.lenient, mime.flat):
            with suppress(ParseError):
                return _shown(repair(data))
    return Content({}, [as_text(data)])


def _shown(data: bytes) -> Content:
    root = mime.parse(data)
    content = Content(root.headers)
    pending = [root]
    tags = MAX_TAGS
    for _ in range(mime.MAX_PARTS):
        if not pending:
            break
        part = pending.pop()
        kind = part.content_type
        if children := part.children:
            pending += _preferred(children) if kind == "multipart/alternative" else reversed(children)
        elif kind.startswith("multipart/"):
            # No delimiter matches the boundary, so the parts cannot be told apart.
            if not content.texts:
                content.texts.append(as_text(data.partition(b"\n\n")[2]))
        elif not _is_text(part) and (part is not root or "/" in kind):
            content.attachments.append(
                Attachment(kind, part.filename, part.encoded_size or 0, len(content.files))
            )
            content.files.append(part)
        elif kind == "text/html" and tags <= 0:
            content.texts.append(markup.stripped(mime.decode(part)))
        elif kind == "text/html":
            page = markup.render(mime.decode(part), tags)
            tags -= page.tags
            content.pages.append(page)
            content.texts.append(page.text)
        else:
            content.texts.append(mime.decode(part))
    return content


def _is_text(part: mime.Part) -> bool:
    return part.content_type.startswith("text/") and (part.disposition or "").lower() != "attachment"


def _preferred(alternatives: list[mime.Part]) -> list[mime.Part]:
    """Readers show the richest alternative that they can, and only that one."""
    for kinds in (("text/html", "multipart/"), ("text/plain",)):
        for part in reversed(alternatives):
            if part.content_type.startswith(kinds) and part.encoded_size != 0:
                return [part]
    return alternatives[::-1]
