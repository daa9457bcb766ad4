"""Line ends. A bare CR or LF must never reach a next hop, which might take it for the end of a message.

Comparing arrays is many times quicker here than searching bytes for a short sequence.
"""

import numpy as np

CR, LF, DOT = b"\r\n."


def leading_dots(data: bytes) -> list[int]:
    """The offset of each dot that follows an LF."""
    codes = np.frombuffer(data, np.uint8)
    return [offset + 1 for offset in ((codes[:-1] == LF) & (codes[1:] == DOT)).nonzero()[0].tolist()]


def to_crlf(data: bytes) -> bytes:
    """`data` must not end between a CR and its LF."""
    codes = np.frombuffer(data, np.uint8)
    paired = (codes[:-1] == CR).tobytes() == (codes[1:] == LF).tobytes()
    if paired and not data.startswith(b"\n") and not data.endswith(b"\r"):
        return data
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n").replace(b"\n", b"\r\n")
