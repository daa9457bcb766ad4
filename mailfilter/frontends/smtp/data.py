"""Reading what follows DATA, in bulk."""

from mailfilter.frontends.lines import to_crlf

END = b"\r\n.\r\n"


class DataReader:
    """Only CRLF.CRLF ends a message. The content comes out unstuffed, with CRLF for any bare CR or LF."""

    def __init__(self) -> None:
        # The line end of DATA itself, so that the first line is like any other.
        self._held = b"\r\n"
        self._skip = 2
        self.rest: bytes | None = None
        """Once the message has ended: the bytes that came after it."""

    def feed(self, chunk: bytes) -> bytes:
        text = self._held + chunk
        dot = text.find(b"\r\n.") if b"." in text else -1
        end = text.find(END, dot) if dot >= 0 else -1
        if end >= 0:
            text, self.rest = text[: end + 2], text[end + len(END) :]
        else:
            held = next((size for size in (4, 3, 2, 1) if text.endswith(END[:size])), 0)
            text, self._held = text[: len(text) - held], text[len(text) - held :]
        if not text:
            return b""
        if dot != end:
            text = text.replace(b"\r\n.", b"\r\n")
        text, self._skip = text[self._skip :], 0
        return to_crlf(text)
