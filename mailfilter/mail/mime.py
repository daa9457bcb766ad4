"""The MIME tree as a mail reader sees it."""

import re
from collections.abc import Container
from contextlib import suppress

import msgspec
from fast_mail_parser import ParseError, PyLazyMimePart, parse_email_tree

from mailfilter.mail import repairs
from mailfilter.mail.charsets import as_text, decode_words, from_base64

MAX_PARTS = 500
_ENCODED_WORDS = 1000
_MAX_INNER_FIELDS = 6000
_RAW_LINES = 20
_BOUNDARY_REPAIRS = 3
_BOUNDARIES = 20

_MASK = "=\0?"
"""Stands for the `=?` of an encoded word in the header, so that the parser leaves it for us to decode."""
_HEADER_END = re.compile(b"\n\n")  # twice as quick as `find`
_WORD_START = re.compile(rb"=\?(?=[^?\s]{1,60}\?[bBqQ]\?)")
_RAW_LINE = re.compile(rb"^(?!.*boundary)[^\n\x1b\x80-\xff]*+[\x1b\x80-\xff].*+", re.M | re.I)
_CHARSET = re.compile(rb"""charset\s{0,9}=\s{0,9}["']?([\w.:-]{1,40})""", re.I)
_PARAMETER = re.compile(r"""(?<![\w-])([\w-]++)\*?\s*+=\s*+(?:"([^"]*+)"|([^\s;"]*+))""")
_FIELD_NAMES = re.compile(f"(?:{repairs.FIELD_NAME})?")
_ENCODINGS = frozenset(("7bit", "8bit", "binary", "base64", "quoted-printable", repairs.SLOPPY_BASE64))

Fields = dict[str, list[str]]
"""Values by lower-case name. `decoded` or `as_written` makes text of one."""


class CrowdedError(ParseError):
    """The parts have too many header fields to be read quickly. No repair helps."""


class Part(msgspec.Struct):
    node: PyLazyMimePart
    kind: str
    fields: Fields
    is_inner: bool
    children: list["Part"] = msgspec.field(default_factory=list)

    @property
    def filename(self) -> str:
        return decoded(self.node.filename)

    @property
    def size(self) -> int:
        return self.node.encoded_size or 0

    @property
    def encoding(self) -> str:
        return self.fields.get("content-transfer-encoding", ["7bit"])[0].lower()

    def parameters(self) -> dict[str, str]:
        """Those of `Content-Type`, by lower-case name."""
        found = _PARAMETER.findall(self.fields.get("content-type", [""])[0][:2000])
        return {name.lower(): quoted or bare for name, quoted, bare in reversed(found)}

    def content(self) -> bytes:
        """Raises ParseError if the transfer encoding is broken and the message was not repaired."""
        content = self.node.content or b""
        return from_base64(content) if self.encoding == repairs.SLOPPY_BASE64 else content

    def _may_be_text(self, name: str) -> bool:
        if name.startswith("content-") or name == "mime-version":
            return False
        value = self.fields[name][0]
        return not self.size or not value or value.startswith("//")

    def is_sloppy(self) -> bool:
        """Whether the parser may have misread the header, or taken the start of the text for fields."""
        if self.is_inner and not self.children and any(self._may_be_text(name) for name in self.fields):
            return True
        return not (
            repairs.MIME_TYPE.fullmatch(self.kind)
            and self.encoding in _ENCODINGS
            and _FIELD_NAMES.fullmatch("".join(self.node.headers))
            and (self.children or not self.kind.startswith("multipart/"))
        )


def parse(data: bytes, *, repair: bool = False) -> list[Part]:
    """The parts of a message with LF line ends, in order, the whole first. Raises ParseError if it has none.

    Repairs are made where they are seen to be needed. Broken base64 shows only later, and needs `repair`.
    """
    data = _masked(data)
    parts = [] if repair else _parts(data)
    if repair or any(map(Part.is_sloppy, parts)):
        parts = _parts(data := repairs.with_plain_fields(data))
        if any(map(Part.is_sloppy, parts)) and (boundaries := _boundaries(parts)):
            for boundary in boundaries[:_BOUNDARY_REPAIRS]:
                data = repairs.with_fresh_boundary(repairs.with_gaps(data, boundary), boundary)
            parts = _parts(data)
    if len(parts) > 1:
        found = [each for each in _boundaries(parts) if repairs.has_lookalike(data, each)]
        for boundary in found[:_BOUNDARY_REPAIRS]:
            data = repairs.with_fresh_boundary(data, boundary)
        if found:
            return _parts(data)
    return parts


def decoded(value: str) -> str:
    return decode_words(as_written(value)) if "\0" in value else value


def decoded_fields(fields: Fields, names: Container[str]) -> dict[str, list[str]]:
    return {
        name: values.copy() if "\0" not in "".join(values) else [*map(decoded, values)]
        for name, values in fields.items()
        if name in names
    }


def as_written(value: str) -> str:
    return value.replace(_MASK, "=?")


def declared_charset(data: bytes) -> str:
    """The first charset that is named anywhere in the data."""
    return label[1].decode() if (label := _CHARSET.search(data)) else ""


def attached_messages(raw: bytes) -> list[bytes]:
    found = []
    with suppress(ParseError):
        pending = parse(raw)[:1]
        while pending:
            part = pending.pop()
            if part.node.is_message or part.filename.lower().endswith(".eml"):
                found.append(part.content())
            else:
                pending += reversed(part.children)
    return found


def _masked(data: bytes) -> bytes:
    """The message with a header in UTF-8 whose encoded words the parser will not touch."""
    if (
        len(data) > 8 * _ENCODED_WORDS
        and len(data) - len(data.replace(b"?", b"")) > _ENCODED_WORDS  # several times as quick as `count`
        and data.count(b"=?") > _ENCODED_WORDS
    ):
        *early, late = data.split(b"=?", _ENCODED_WORDS)  # they cost the parser quadratic time
        data = b"=?".join([*early, late.replace(b"=?", b"= ?")])
    end = blank.start() if (blank := _HEADER_END.search(data)) else 0
    head = original = data[:end]
    if not head.isascii() or b"\x1b" in head:
        charset = declared_charset(data)

        def in_utf8(line: re.Match[bytes]) -> bytes:
            return as_text(line[0], charset if line[0].isascii() else "", likely=charset).encode()

        head = _RAW_LINE.sub(in_utf8, head, count=_RAW_LINES)
    if b"?" in head:
        head = _WORD_START.sub(_MASK.encode(), head)
    return data if head is original else head + data[end:]


def _parts(data: bytes) -> list[Part]:
    parts: list[Part] = []
    pending: list[tuple[PyLazyMimePart, Part | None]] = [(parse_email_tree(data, mode="lazy"), None)]
    inner_fields = 0
    while pending and len(parts) < MAX_PARTS:
        node, parent = pending.pop()
        parts.append(part := Part(node, node.content_type, _fields(node.headers), parent is not None))
        if parent:
            parent.children.append(part)
            if (inner_fields := inner_fields + len(part.fields)) > _MAX_INNER_FIELDS:
                raise CrowdedError
        if children := node.children:
            pending += [(child, part) for child in reversed(children[:MAX_PARTS])]
    return parts


def _fields(headers: dict[str, list[str]]) -> Fields:
    fields = {name.strip().lower(): values for name, values in headers.items()}
    if len(fields) < len(headers):  # A name is spelled in several ways.
        fields = {name: [] for name in fields}
        for name, values in headers.items():
            fields[name.strip().lower()] += values
    return fields


def _boundaries(parts: list[Part]) -> list[bytes]:
    names = [part.parameters().get("boundary") for part in parts if part.kind.startswith("multipart/")]
    return [name.encode() for name in names[:_BOUNDARIES] if name and len(name) <= 200]
