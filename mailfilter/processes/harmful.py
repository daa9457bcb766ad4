"""Messages on which a plugin kills or hangs its process. One of them must not stop learning for good."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mailfilter import disk

_STRIKES = 2
"""A process can die once for reasons that have nothing to do with the message."""


class Harmful:
    """A file per message in hand, with a byte for each attempt that never ended."""

    def __init__(self, state: Path) -> None:
        self.folder = disk.make_folder(state / "harmful")

    def identities(self) -> set[str]:
        found = set()
        for path in self.folder.iterdir():
            with suppress(FileNotFoundError):
                if path.stat().st_size >= _STRIKES:
                    found.add(path.name)
        return found

    @contextmanager
    def attempt(self, identity: str) -> Iterator[None]:
        """Run plugins on a message inside this."""
        path = self.folder / identity
        with disk.open_private(path) as file:
            file.truncate(file.seek(0, os.SEEK_END) + 1)
        try:
            yield
        finally:
            path.unlink(missing_ok=True)
