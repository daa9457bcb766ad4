"""What a mail reader would show of a message."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec
from fast_mail_parser import ParseError

from mailfilter.mail import markup, mime, repairs
from mailfilter.mail.budget import SEARCH_BYTES, Buffer, whole
from mailfilter.mail.charsets import as_text, as_utf8
from mailfilter.mail.containers import calendar_text, signed_content, unflowed
from mailfilter.mail.lazy import lazy
from mailfilter.mail.lookalikes import is_blank
from mailfilter.mail.mime import Part

_MAX_PAGES = 20
_MAX_SIGNATURES = 2
_LARGE_BYTES = 128 * 1024
_MAX_TINY_LINES, _TINY_LINE_BYTES = 40_000, 12
_NESTED_BYTES = 30_000_000
_FIELD = re.compile(rb"[ \t]*[!-9;-~]+[ \t]*:")
_META = re.compile(rb"<meta\s[^<>]{0,200}?charset[^<>]{0,60}", re.I)
_META_BYTES = 16_000
_CALENDARS = ("text/calendar", "text/x-vcalendar", "application/ics")


@dataclass(frozen=True, slots=True)
class Attachment:
    mimetype: str
    filename: str
    size: int
    """Encoded bytes, as far as the scan budget reads."""
    position: int = field(default=0, compare=False, repr=False)
    """Which of the message's parts it is."""


class Content(msgspec.Struct):
    fields: mime.Fields
    texts: list[str]
    pages: list[markup.Page]
    attachments: list[Attachment]


def read(data: bytes) -> Content:
    """Read a message with LF line ends. What cannot be parsed is taken as text."""
    if _FIELD.match(data):
        data = data.lstrip(b" \t")
        if len(data) > _LARGE_BYTES:
            data = _lightened(data)
        for rewrite, repair in ((bytes, False), (bytes, True), (repairs.with_messages_as_text, True)):
            try:
                return _Reading(rewrite(data), repair).content
            except mime.CrowdedError:
                break
            except ParseError:
                continue
        with suppress(ParseError):
            return _Reading(repairs.as_one_text(data), repair=True).content
    return Content({}, [as_text(data)], [], [])


def _lightened(data: bytes) -> bytes:
    """The parser is slow over many tiny lines, and reads a message again for each one that holds it."""
    if (lines := data.count(b"\n")) > _MAX_TINY_LINES and len(data) < _TINY_LINE_BYTES * lines:
        kept = len(data) * _MAX_TINY_LINES // lines // 2
        data = data[:kept] + data[-kept:]
    return repairs.with_messages_as_text(data, after=_NESTED_BYTES // len(data))


def attachment_bytes(raw: Buffer, attachment: Attachment) -> bytes | None:
    if len(raw) > SEARCH_BYTES:
        return None
    data = whole(raw)
    for repair in (False, True):
        with suppress(ParseError, IndexError):
            return _opened(data, repair)[attachment.position].content()
    return None


def _opened(data: bytes, repair: bool) -> list[Part]:
    """The parts of a message, followed by those inside its opaque signatures."""
    parts = mime.parse(data, repair=repair)
    signatures = 0
    for part in parts:
        if not part.kind.endswith("pkcs7-mime") or (signatures := signatures + 1) > _MAX_SIGNATURES:
            continue
        if entity := whole(signed_content(part.content())):
            inner = mime.parse(entity if _FIELD.match(entity) else b"\n" + entity, repair=repair)
            part.children = inner[:1]
            parts += inner
    return parts


class _Reading:
    """Collects the `content` of one message. Raises ParseError if a part that is shown cannot be decoded."""

    def __init__(self, data: bytes, repair: bool) -> None:
        self._data, self._parts = data, _opened(data, repair)
        self._files: list[Part] = []
        self._blank_from = 0
        """The texts from this position on say nothing."""
        self.content = content = Content(self._parts[0].fields, [], [], [])
        self._show(self._parts[0])
        if self._files:
            positions = {id(part): position for position, part in enumerate(self._parts)}
            content.attachments = [
                Attachment(part.kind, part.filename, part.size, positions[id(part)]) for part in self._files
            ]
        # No trick may leave a message textless, so one that shows nothing is read for whatever it holds.
        if self._is_blank():
            for part in self._files:
                if part.kind.startswith("text/") or part.kind in _CALENDARS:
                    self._show_text(part)
            if self._is_blank():
                unshown = [page.unshown_text() for page in content.pages]
                content.texts = content.texts if all(map(is_blank, unshown)) else unshown

    @lazy
    def _html_bytes(self) -> int:
        return sum([part.size for part in self._parts if part.kind == "text/html"])

    def _is_blank(self, start: int = 0) -> bool:
        return self._blank_from <= start

    def _add(self, text: str) -> None:
        self.content.texts.append(text)
        if not is_blank(text):
            self._blank_from = len(self.content.texts)

    def _show(self, part: Part) -> None:
        if part.kind == "multipart/alternative" and part.children:
            self._show_alternative(part.children)
        elif part.children:
            for child in part.children:
                self._show(child)
        elif part.kind.startswith("multipart/"):
            # No delimiter matches the boundary, so the parts cannot be told apart.
            if self._is_blank():
                self._add(as_text(self._data.partition(b"\n\n")[2]))
        elif part.kind.startswith("text/") and (part.node.disposition or "").lower() != "attachment":
            self._show_text(part)
        else:
            self._files.append(part)

    def _show_alternative(self, alternatives: list[Part]) -> None:
        """Readers show the richest alternative that they can, and an invitation beside it."""
        start = len(self.content.texts)
        for part in sorted(alternatives, key=_richness)[::-1]:
            if part.kind in _CALENDARS or self._is_blank(start):
                self._show(part)

    def _show_text(self, part: Part) -> None:
        parameters, data = part.parameters(), part.content()
        # RFC 2231 puts a language before the charset.
        charset = parameters.get("charset", "").strip("' ").rpartition("'")[2][:40]
        if part.kind == "text/html":
            self._show_page(data, charset, min(part.size / max(self._html_bytes, 1), 1))
            return
        if "\r" in (text := as_text(data, charset)):
            text = text.replace("\r\n", "\n")
        if part.kind in _CALENDARS:
            text = calendar_text(text)
        elif (
            parameters.get("delsp", "").lower() == "yes" and parameters.get("format", "").lower() == "flowed"
        ):
            text = unflowed(text)
        self._add(text)

    def _show_page(self, data: bytes, charset: str, share: float) -> None:
        if charset.lower() in ("", "us-ascii") and (meta := _META.search(data, 0, _META_BYTES)):
            charset = mime.declared_charset(meta[0]).lower().replace("utf-16", "")
        source = as_utf8(data, charset)
        if len(self.content.pages) < _MAX_PAGES:
            self.content.pages.append(page := markup.render(source, share))
            self._add(page.text)
        else:
            self._add(markup.stripped(source, share))


def _richness(part: Part) -> int:
    if part.kind.startswith(("text/html", "multipart/")):
        return 2
    return 1 if part.kind == "text/plain" else 0
