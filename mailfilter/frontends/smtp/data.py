"""Reading what follows DATA, in bulk."""

from mailfilter.delivery.lines import leading_dots, to_crlf

UNFINISHED_ENDS = (b"\r\n.\r", b"\r\n.", b"\r\n", b"\r")


class DataReader:
    """Only CRLF.CRLF ends a message. The content comes out unstuffed, with CRLF for any bare CR or LF."""

    def __init__(self) -> None:
        # The line end of DATA itself, so that the first line is like any other.
        self._held = b"\r\n"
        self._skip = 2
        self.rest: bytes | None = None
        """Once the message has ended: the bytes that came after it."""
        self.mended = False
        """Whether a bare CR or LF has been made a line end."""

    def feed(self, chunk: bytes) -> bytes:
        text = self._held + chunk
        pieces, start = [], self._skip
        for dot in leading_dots(text):
            if text[dot - 2 : dot] == b"\r\n" and (after := text[dot + 1 : dot + 3]) not in (b"", b"\r"):
                pieces.append(text[start:dot])
                start = dot + 1
                if after == b"\r\n":
                    self.rest = text[dot + 3 :]
                    return self._mend(b"".join(pieces))
        self._held = next(filter(text.endswith, UNFINISHED_ENDS), b"")
        if end := len(text) - len(self._held):
            pieces.append(text[start:end])
            self._skip = 0
        return self._mend(b"".join(pieces))

    def _mend(self, content: bytes) -> bytes:
        clean = to_crlf(content)
        self.mended |= len(clean) > len(content)
        return clean
