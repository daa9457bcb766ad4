"""Telling from its first bytes what a file holds, and taking the messages out of it."""

import importlib
import io
import os
import re
import sys
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from typing import IO

from mailfilter.mailboxes import mbox
from mailfilter.mailboxes.items import Mail, Reason, Skipped

MAX_BYTES = 128 << 20
_PIECE = 1 << 16

_HEADERS = re.compile(
    rb"(?:(?:[!-9;-~]+ ?:|[ \t]).*\n){0,500}?"
    rb"(?i:return-path|received|delivered-to|from|to|subject|date|message-id|mime-version|content-type) ?:"
)
_EMLX = re.compile(rb"(\d{1,10}) *\r?\n")
_CODECS = {
    b"\x1f\x8b": "gzip",
    b"BZh": "bz2",
    b"\xfd7zXZ\0": "lzma",
    b"\x28\xb5\x2f\xfd": "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd",
}
_SIGNATURES = {
    Reason.ENCRYPTED: rb"CRYPTED\x03|-----BEGIN PGP MESSAGE|age-encryption\.org|Salted__",
    Reason.PICTURE: rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|....ftyp(?:hei|avif)",
    Reason.OUTLOOK: rb"\xd0\xcf\x11\xe0|!BDN",
    Reason.ARCHIVE: rb"PK\x03\x04|7z\xbc\xaf|Rar!|.{257}ustar",
}


def read_file(path: str, documents: bool = False) -> Iterator[Mail | Skipped]:
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            head = os.read(descriptor, _PIECE)
            more = os.read(descriptor, _PIECE)
            if not more and _HEADERS.match(head) and head[0] > 32 and b"\n" in head:
                yield Mail(path, head)  # most files are one small message, and need none of the rest
                return
            with open(descriptor, "rb", closefd=False) if more else io.BytesIO() as rest:
                yield from _unpack(path, head + more, rest, documents)
        finally:
            os.close(descriptor)
    except OSError:
        yield Skipped(path, Reason.UNREADABLE)


def read_stream(name: str, stream: IO[bytes], documents: bool = False) -> Iterable[Mail | Skipped]:
    return _unpack(name, stream.read(_PIECE), stream, documents)


def _unpack(name: str, head: bytes, rest: IO[bytes], documents: bool) -> Iterable[Mail | Skipped]:
    if not head.startswith(tuple(_CODECS)):
        return _messages(name, head, rest, documents)
    return _decompressed(name, head + rest.read(), documents)


def _decompressed(name: str, data: bytes, documents: bool) -> Iterator[Mail | Skipped]:
    codec = importlib.import_module(next(_CODECS[magic] for magic in _CODECS if data.startswith(magic)))
    try:
        with codec.open(io.BytesIO(data)) as stream:
            yield from _messages(name, stream.read(_PIECE), stream, documents)
    except Exception:  # each codec has errors of its own
        yield Skipped(name, Reason.DAMAGED)


def _messages(name: str, head: bytes, rest: IO[bytes], documents: bool) -> Iterable[Mail | Skipped]:
    start = head.removeprefix(BOM_UTF8).lstrip()
    if b"\n" not in start and b"\r" in start:  # classic Mac OS
        start, rest = start.replace(b"\r", b"\n"), io.BytesIO(_whole(b"", rest).replace(b"\r", b"\n"))
    if mbox.FIRST_LINE.match(start):
        return mbox.split(name, start, rest, MAX_BYTES)
    if (emlx := _EMLX.match(start)) and _HEADERS.match(start, emlx.end()):
        # Apple Mail puts the message's length before it and a property list after it.
        return [Mail(name, _whole(start, rest)[emlx.end() :][: int(emlx[1])])]
    if document := not _HEADERS.match(start):
        reason = _kind(head) if start else Reason.EMPTY
        if not (documents and reason is Reason.NOT_MAIL and b"\0" not in head):
            return [Skipped(name, reason)]
    raw = _whole(start, rest)
    if len(raw) > MAX_BYTES:
        return [Skipped(name, Reason.TOO_LARGE)]
    return [Mail(name, raw, document=document)]


def _whole(start: bytes, rest: IO[bytes]) -> bytes:
    """Stops just past MAX_BYTES. Asking for that much at once would allocate it."""
    pieces = [start]
    while len(pieces) <= 1 + MAX_BYTES // _PIECE and (piece := rest.read(_PIECE)):
        pieces.append(piece)
    return b"".join(pieces)


def _kind(head: bytes) -> Reason:
    matching = (reason for reason, signature in _SIGNATURES.items() if re.match(signature, head, re.S))
    return next(matching, Reason.NOT_MAIL)
