"""Spammers' ordinary tricks. Each keeps a message's header and sends its text again in disguise."""

import base64
import html
import re
from collections.abc import Callable

from mailfilter import Message

_MIME_FIELD = re.compile(rb"^Content-(?:Type|Transfer-Encoding):.*\n(?:[ \t].*\n)*", re.I | re.M)
_CYRILLIC = str.maketrans("aeopcx", "аеорсх")
PLAIN = "Content-Type: text/plain; charset=utf-8\n\n"
HTML = "Content-Type: text/html; charset=utf-8\n\n"


def _marked_up(text: str) -> str:
    return f"<pre>{html.escape(text)}</pre>"


def _multipart(kind: str, *parts: str) -> str:
    body = "".join(f"--b\n{part}\n" for part in parts)
    return f"Content-Type: multipart/{kind}; boundary=b\n\n{body}--b--\n"


def _sloppy(text: str) -> str:
    lines = base64.encodebytes(text.encode()).decode().rstrip("=\n").replace("\n", " !\n")
    return f"Content-Transfer-Encoding: base64\n{PLAIN}{lines}\n"


TRICKS: dict[str, Callable[[str, str], str]] = {
    "none": lambda text, good: PLAIN + text,
    "look-alike letters": lambda text, good: PLAIN + text.translate(_CYRILLIC),
    "zero-width characters": lambda text, good: PLAIN + "\u200b".join(text),
    "hidden HTML text": lambda text, good: (
        f'{HTML}<div style="display:none">{html.escape(good)}</div>{_marked_up(text)}'
    ),
    "innocent text part": lambda text, good: _multipart("alternative", PLAIN + good, HTML + _marked_up(text)),
    "sloppy base64": lambda text, good: _sloppy(text),
    "false boundary line": lambda text, good: _multipart("mixed", f"{PLAIN}--b--x\n{text}"),
    "good words before": lambda text, good: f"{PLAIN}{good}\n{text}",
    "good words after": lambda text, good: f"{PLAIN}{text}\n{good}",
}
"""Each is given the pitch and some innocent text, and returns the MIME fields and the body."""


def rewrite(raw: bytes, content: str) -> bytes:
    """The message with other MIME fields and another body."""
    return _MIME_FIELD.sub(b"", raw.partition(b"\n\n")[0] + b"\n") + content.encode()


def forge_thread(raw: bytes, number: int) -> bytes:
    """The message as it is, but claiming to be a reply from a mail program."""
    parent = f"<{number * 7919:014}.GA{number}@mail.example.org>"
    return f"In-Reply-To: {parent}\nReferences: {parent}\nUser-Agent: Mutt/1.4i\n".encode() + raw


def disguise(raw: bytes, trick: str, good: str) -> bytes:
    return rewrite(raw, TRICKS[trick](Message(raw).text, good))
