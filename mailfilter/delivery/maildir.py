"""Writing a message and its envelope to a Maildir, durably."""

import os
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from mailfilter import disk

ENVELOPE = re.compile(
    rb"Return-Path: <(.*)>\r\n((?:Delivered-To: .*\r\n)*)(?:X-Mailfilter-Client: (.*)\r\n)?"
)


class Origin(NamedTuple):
    """What it takes to send a message on as it came: its envelope, byte for byte, and its client."""

    sender: bytes
    recipients: Sequence[bytes]
    client: Mapping[bytes, bytes] = {}
    """XFORWARD's attributes, with their values in xtext."""


def create(folder: Path) -> None:
    if not (folder / "tmp").is_dir():
        disk.make_folder(folder)
        for name in ("cur", "new", "tmp"):
            disk.make_folder(folder / name)
        disk.sync_folder(folder)
        disk.sync_folder(folder.parent)


def file_name(message_id: str) -> str:
    return f"{time.time():.6f}.{message_id}.mailfilter"


def write(folder: Path, name: str, origin: Origin, content: Iterable[bytes]) -> None:
    """Blocks until the message would survive a power cut. On failure, nothing is left behind."""
    create(folder)
    draft = folder / "tmp" / name
    try:
        with disk.open_private(draft) as file:
            file.write(b"Return-Path: <%s>\r\n" % origin.sender)
            file.writelines(b"Delivered-To: %s\r\n" % recipient for recipient in origin.recipients)
            if origin.client:
                file.write(b"X-Mailfilter-Client: %s\r\n" % b" ".join(map(b"=".join, origin.client.items())))
            file.writelines(content)
            file.truncate()  # a crash may have left a longer draft
            file.flush()
            os.fsync(file.fileno())
        draft.rename(folder / "new" / name)
    finally:
        draft.unlink(missing_ok=True)
    disk.sync_folder(folder / "new")


def split_envelope(stored: bytes) -> tuple[Origin, bytes]:
    """The origin and content that `write` was given."""
    match = ENVELOPE.match(stored)
    if not match:
        raise ValueError("it does not begin with an envelope")
    client = dict(pair.partition(b"=")[::2] for pair in (match[3] or b"").split())
    return Origin(match[1], re.findall(rb"Delivered-To: (.*)\r\n", match[2]), client), stored[match.end() :]
