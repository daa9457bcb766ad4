"""Recognising near-copies of a message: the same text with another name, link path or tracking code."""

import re
from collections.abc import Iterable
from typing import Self
from zlib import crc32

import msgspec
import numpy as np
from numpy.typing import NDArray

from mailfilter.mail.links import Link, written_urls
from mailfilter.mail.message import Message

ANCHORS = 16
BANDS = 4
_ANCHORED_CHARACTERS = 700
_COMPARED_CHARACTERS = 4000
_MAX_WORDS = 200
_LEAD_WORDS = 8

_URL_TAIL = re.compile(rb"/[!-~]*")
_CODED_HOST = re.compile(r"\A[^.\d]*\d[^.]*(?=\..+\.)")
_NOT_LETTERS = bytes(byte for byte in range(128) if not chr(byte).isalpha())
_MIXERS = np.array(0x9E3779B1, np.uint32), np.array(0x85EBCA6B, np.uint32), np.array(0xC2B2AE35, np.uint32)
_WINDOW = 12
_PUNCTUATION = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_SPACED = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))
_FOREIGN_WORD = re.compile(
    r"[\u0e00-\u0eff\u3040-\u9fff]{1,2}|[^\W\d_]+"
)  # pairs, where no spaces are written
_QUOTING = ("re:", "fw:", "fwd:")


def anchors(message: Message) -> set[int]:
    """The lowest hashes of the opening's runs of 12 letters. Near-copies share many, other mail few."""
    opening = f"{message.subject[:100]} {message.text[:_ANCHORED_CHARACTERS]}".encode(errors="replace")
    letters = _URL_TAIL.sub(b"", opening).translate(None, _NOT_LETTERS).ljust(_WINDOW)
    quads = np.ndarray(len(letters) - 3, "<u4", letters, 0, (1,)) * _MIXERS[0]
    hashes = quads[:-8] * _MIXERS[1]
    hashes ^= quads[4:-4]
    hashes *= _MIXERS[2]
    hashes ^= quads[8:]
    hashes.sort()
    return set(hashes[:ANCHORS].tolist())


def fingerprint(message: Message) -> NDArray[np.uint64]:
    """The anchors in a form that is quick to group by: near-copies share a band, other mail seldom does.

    Each band stands for the two lowest of the anchors that leave one remainder.
    """
    own = sorted(anchors(message))
    pairs = [[anchor for anchor in own if anchor % BANDS == band][:2] for band in range(BANDS)]
    return np.array([sum(pair if len(pair) == 2 else own) for pair in pairs], np.uint64)


def sender_hash(message: Message) -> int:
    return _hash([message.sender])


class Sketch(msgspec.Struct, frozen=True, gc=False, array_like=True):
    """Hashes that stand for a message. No text can be read from them."""

    sender: int
    targets: int
    """The domains that it links to, the types of its attachments, and the mail that it quotes."""
    sites: int
    """The same, without any code that starts a domain, as in `x7f3.example.com`."""
    subject: int
    lead: tuple[int, ...]
    """The first words of its text."""
    words: bytes
    """The lowest hashes of its words, as little-endian 32-bit numbers."""
    anchors: tuple[int, ...]

    @classmethod
    def of(cls, message: Message) -> Self:
        # Stored sketches count every URL in the text, even one that is only a link's caption.
        links = message.links + [Link(url) for url in written_urls(message.text)]
        targets = {link.domain for link in links} | {each.mimetype for each in message.attachments}
        if (parent := message.header("in-reply-to")) or message.subject[:4].lower().startswith(_QUOTING):
            targets.add(f"quoting {parent}")
        subject, text = _words(message.subject), _words(message.text[:_COMPARED_CHARACTERS])
        return cls(
            sender_hash(message),
            _hash(targets),
            _hash({_CODED_HOST.sub("*", target) for target in targets}),
            crc32(b" ".join(subject)),
            tuple(map(crc32, text[:_LEAD_WORDS])),
            np.array(sorted(map(crc32, {*subject, *text}))[:_MAX_WORDS], "<u4").tobytes(),
            tuple(sorted(anchors(message))),
        )

    @property
    def length(self) -> int:
        return len(self.words) // 4

    def likeness(self, other: Self) -> float:
        """The share of the longer one's words that the other has too."""
        longest = max(self.length, other.length)
        shared = set(memoryview(self.words).cast("I")).intersection(memoryview(other.words).cast("I"))
        return len(shared) / longest if longest else 1.0

    def opens_like(self, other: Self) -> bool:
        """Short messages above one long disclaimer or list footer share most words, but not their first."""
        differing = sum(word not in other.lead for word in self.lead)
        return self.subject == other.subject or differing < len(self.lead) / 2


def _words(text: str) -> list[bytes]:
    """In order, without URLs' paths, and without codes: words that hold digits."""
    tokens = _URL_TAIL.sub(b"", text.lower().encode(errors="replace")).translate(_SPACED).split()
    if text.isascii():
        return list(filter(bytes.isalpha, tokens))
    kept = b" ".join([token for token in tokens if token.isalpha() or not token.isascii()])
    return list(map(str.encode, _FOREIGN_WORD.findall(kept.decode())))


def _hash(names: Iterable[str]) -> int:
    return crc32(" ".join(sorted(names)).encode(errors="replace"))
