"""Reading mail as people keep it. Nothing here changes a file."""

import os
import sys
from collections.abc import Container, Iterator
from pathlib import Path

from mailfilter.api.errors import MailfilterError
from mailfilter.mailboxes.formats import read_file, read_stream
from mailfilter.mailboxes.items import Mail, Reason, Skipped
from mailfilter.mailboxes.tree import walk

__all__ = ["Mail", "Reason", "Skipped", "read_path"]


def read_path(path: Path, *, documents: bool = False, but: Container[str] = ()) -> Iterator[Mail | Skipped]:
    """Read a message, an mbox, a Maildir, a folder of those, or `-`, in sorted order.

    With `documents`, plain text counts as a message. Within a folder, the real paths in `but` are left out.
    """
    name = str(path)
    if name == "-":
        yield from read_stream(name, sys.stdin.buffer, documents)
    elif os.path.isdir(name):
        for entry in walk(name, but):
            if isinstance(entry, Skipped):
                yield entry
            else:
                yield from read_file(entry, documents)
    elif os.path.lexists(name):
        yield from read_file(name, documents)
    else:
        raise MailfilterError(f"{name}: no such file or folder")
