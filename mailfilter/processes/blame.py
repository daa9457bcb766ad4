"""Which part took a worker down on which message, so that the sender's retry can go without that part."""

import mmap
import re
from hashlib import blake2b

from mailfilter.mail.fields import BLANK_LINE

SLOTS = 1024
DIGEST_BYTES = 8
BODY_BYTES = 4096

STABLE_HEADER = re.compile(rb"\n(?:from|subject):.*", re.IGNORECASE)


def fingerprint(head: bytes) -> bytes:
    """Know a message again although a retry has new trace headers. No MIME parser: it may be what hung."""
    headers, *body = BLANK_LINE.split(b"\n" + head, maxsplit=1)
    return _digest(b"".join([*STABLE_HEADER.findall(headers), *(text[:BODY_BYTES] for text in body)]))


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=DIGEST_BYTES).digest()


class Blame:
    """A ring in shared memory of the latest (message, part) pairs. The supervisor writes and workers read."""

    def __init__(self) -> None:
        self._ring = mmap.mmap(-1, SLOTS * 2 * DIGEST_BYTES)
        self._added = memoryview(mmap.mmap(-1, 8)).cast("Q")

    def add(self, head: bytes, part: str) -> None:
        self._ring.seek(self._added[0] % SLOTS * 2 * DIGEST_BYTES)
        self._ring.write(fingerprint(head) + _digest(part.encode()))
        self._added[0] += 1

    def suspect(self, head: bytes) -> bytes | None:
        """The message's fingerprint, if some part is blamed for it."""
        if not self._added[0]:
            return None
        found = fingerprint(head)
        return found if self._holds(found) else None

    def blames(self, suspect: bytes, part: str) -> bool:
        return self._holds(suspect + _digest(part.encode()))

    def _holds(self, entry: bytes) -> bool:
        return self._ring.find(entry, 0, min(self._added[0], SLOTS) * 2 * DIGEST_BYTES) >= 0
