"""Line ends. A bare CR or LF must never reach a next hop, which might take it for the end of a message."""

import numpy as np

CR, LF = b"\r\n"


def to_crlf(data: bytes) -> bytes:
    """`data` must not end between a CR and its LF."""
    codes = np.frombuffer(data, np.uint8)
    # Comparing arrays is ten times quicker than counting the three sequences.
    paired = (codes[:-1] == CR).tobytes() == (codes[1:] == LF).tobytes()
    if paired and not data.startswith(b"\n") and not data.endswith(b"\r"):
        return data
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n").replace(b"\n", b"\r\n")
