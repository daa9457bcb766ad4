"""Reading mail as people keep it. Nothing here changes a file."""

import os
import sys
from collections.abc import Container, Iterable, Iterator
from pathlib import Path

from mailfilter.api.errors import MailfilterError
from mailfilter.mailboxes.formats import read_file, read_stream
from mailfilter.mailboxes.items import Mail, Reason, Skipped
from mailfilter.mailboxes.tree import walk

__all__ = ["Mail", "Reason", "Skipped", "files_in", "read_file", "read_path"]


def read_path(path: Path, *, documents: bool = False, but: Container[str] = ()) -> Iterator[Mail | Skipped]:
    """Read a message, an mbox, a Maildir, a folder of those, or `-`, in sorted order.

    With `documents`, plain text counts as a message. Within a folder, the real paths in `but` are left out.
    """
    if str(path) == "-":
        yield from read_stream("-", sys.stdin.buffer, documents)
        return
    for entry in files_in(path, but):
        if isinstance(entry, Skipped):
            yield entry
        else:
            yield from read_file(entry, documents)


def files_in(path: Path, but: Container[str] = ()) -> Iterable[str | Skipped]:
    """The file itself, or the files under a folder. Raises MailfilterError if there is no such path."""
    if not os.path.lexists(name := str(path)):
        raise MailfilterError(f"{name}: no such file or folder")
    return walk(name, but) if os.path.isdir(name) else [name]
