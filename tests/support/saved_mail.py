"""Mail as other programs leave it."""

SEPARATOR = b"From ann@example.org Mon Jan  4 10:00:00 2027\n"


def mbox(*messages):
    return b"".join(SEPARATOR + raw.replace(b"\r\n", b"\n") + b"\n" for raw in messages)


def reported(raw, kind=b"message/rfc822", boundary=b"----------=_5F3A.1C"):
    """A message inside a report, as SpamAssassin's `report_safe` delivers it."""
    copied = [line for line in raw.splitlines() if line.startswith((b"From:", b"Date:", b"Message-ID:"))]
    lines = [
        b"Received: from localhost by mx.example.com with SpamAssassin; Mon, 4 Jan 2027 11:00:00 +0000",
        *copied[:3],
        b"X-Spam-Flag: YES",
        b'Content-Type: multipart/mixed; boundary="%b"\n' % boundary,
        b"This is a multi-part message in MIME format.\n",
        b"--%b\nContent-Type: text/plain\n" % boundary,
        b"The scanner on mx.example.com takes this for junk, and has attached the original.\n",
        b"--%b\nContent-Type: %b; x-spam-type=original\nContent-Transfer-Encoding: 8bit\n" % (boundary, kind),
        raw.replace(b"\r\n", b"\n"),
        b"--%b--\n" % boundary,
    ]
    return b"\n".join(lines)
