"""What a child tells the supervisor through shared memory, which stays readable once it is stuck or dead."""

import mmap
import time

TEXT_BYTES = 512
TROUBLE_BYTES = 16 << 10
HEAD_BYTES = 32 << 10

BEAT, PART_STARTED, HEAD_LENGTH = range(3)
"""Indexes of `Vitals.numbers`. Times are monotonic, and zero means never, or no part running."""
PART, MODEL, FAILURE, ANSWER = (slice(i * TEXT_BYTES, (i + 1) * TEXT_BYTES) for i in range(4))
TROUBLES = slice(ANSWER.stop, ANSWER.stop + TROUBLE_BYTES)
"""Ranges of `Vitals.texts`."""


def padded(text: str, size: int = TEXT_BYTES) -> bytes:
    return text.encode(errors="replace")[:size].ljust(size, b"\0")


class Vitals:
    """The child writes and the supervisor reads."""

    def __init__(self) -> None:
        self.numbers = memoryview(mmap.mmap(-1, 3 * 8)).cast("d")
        self.texts = mmap.mmap(-1, TROUBLES.stop)
        self.head = mmap.mmap(-1, HEAD_BYTES)

    def beat(self) -> None:
        """Say that the child is ready, and that its loop turns."""
        self.numbers[BEAT] = time.monotonic()

    def note(self, where: slice, text: str) -> None:
        self.texts[where] = padded(text, where.stop - where.start)

    def text(self, where: slice) -> str:
        return self.texts[where].partition(b"\0")[0].decode(errors="replace")

    def note_message(self, head: bytes) -> None:
        """Keep the first `HEAD_BYTES` of the message being scanned."""
        self.head[: len(head)] = head
        self.numbers[HEAD_LENGTH] = len(head)

    @property
    def message_head(self) -> bytes:
        return self.head[: int(self.numbers[HEAD_LENGTH])]

    @property
    def running_part(self) -> str | None:
        return self.text(PART) if self.numbers[PART_STARTED] else None


_own = Vitals()


def own() -> Vitals:
    """This process's vitals. If it is not a `Child`, nobody else reads them."""
    return _own


def adopt(vitals: Vitals) -> None:
    global _own
    _own = vitals
