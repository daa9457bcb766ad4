"""Which part took a worker down on which message, so that the sender's retry can go without that part."""

import mmap
import re
from collections.abc import Callable, Container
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


class _Blamed(Container[str]):
    def __init__(self, blames: Callable[[str], bool]) -> None:
        self._blames = blames

    def __contains__(self, part: object) -> bool:
        return self._blames(str(part))


class Blame:
    """A ring in shared memory of the latest (message, part) pairs. The supervisor writes and workers read."""

    def __init__(self) -> None:
        self._ring = mmap.mmap(-1, SLOTS * 2 * DIGEST_BYTES)
        self._added = memoryview(mmap.mmap(-1, 8)).cast("Q")

    def add(self, head: bytes, part: str) -> None:
        self._ring.seek(self._added[0] % SLOTS * 2 * DIGEST_BYTES)
        self._ring.write(fingerprint(head) + _digest(part.encode()))
        self._added[0] += 1

    def parts(self, head: bytes) -> Container[str]:
        """The parts that are blamed for this message."""
        if not self._added[0] or not self._holds(found := fingerprint(head)):
            return ()
        return _Blamed(lambda part: self._holds(found + _digest(part.encode())))

    def _holds(self, entry: bytes) -> bool:
        return self._ring.find(entry, 0, min(self._added[0], SLOTS) * 2 * DIGEST_BYTES) >= 0
