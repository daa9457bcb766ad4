"""The sample mail, as messages."""

import textwrap
import tomllib
import zlib
from importlib import resources


def load() -> dict[str, list[bytes]]:
    """The messages of mail.toml, by group."""
    groups = tomllib.loads(resources.files(__package__).joinpath("mail.toml").read_text("utf-8"))
    return {group: [_compose(*fields) for fields in messages] for group, messages in groups.items()}


def _compose(sender: str, subject: str, body: str) -> bytes:
    headers = [
        f"From: {sender}",
        "To: you@example.org",
        f"Subject: {subject}",
        "Date: Mon, 4 Jan 2027 09:00:00 +0000",
        f"Message-ID: <{zlib.crc32(body.encode()):08x}.{sender}>",
    ]
    return "\r\n".join([*headers, "", *textwrap.wrap(body, 76, break_on_hyphens=False), ""]).encode()
