"""A server's files under `--root`. They are named as that server names them, and no link leads outside."""

import fnmatch
import os
from pathlib import Path, PurePosixPath

from mailfilter.api.errors import MailfilterError

MOST_LINKS = 40


class Root:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.is_this_machine = self.folder == Path("/")

    def holds(self, name: str) -> bool:
        """Whether a setting spells the root out, as those of a server that runs without a chroot do."""
        return Path(name).is_relative_to(self.folder)

    def locate(self, name: str) -> Path:
        """Where a file is on this machine. Links are followed as they would be after a chroot."""
        path, pending, links = self.folder, self._parts(name), 0
        while pending:
            part = pending.pop(0)
            if part == "..":
                path = path if path == self.folder else path.parent
            elif not os.path.islink(path / part):
                path /= part
            elif (links := links + 1) > MOST_LINKS:
                raise MailfilterError(f"{name}: too many symbolic links")
            else:
                target = os.readlink(path / part)
                path = self.folder if target.startswith("/") else path
                pending[:0] = self._parts(target)
        return path

    def exists(self, name: str) -> bool:
        return os.path.exists(self.locate(name))

    def read(self, name: str) -> str | None:
        """Line ends and bytes that are not UTF-8 survive being written back."""
        try:
            return self.locate(name).read_bytes().decode(errors="surrogateescape")
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None

    def glob(self, pattern: str) -> list[str]:
        names = ["/"]
        for mask in PurePosixPath(pattern).parts[1:]:
            names = [os.path.join(name, each) for name in names for each in self._children(name, mask)]
        return list(filter(self.exists, names))

    def _children(self, name: str, mask: str) -> list[str]:
        if "*" not in mask and "?" not in mask:
            return [mask]
        try:
            return sorted(fnmatch.filter(os.listdir(self.locate(name)), mask))
        except OSError:
            return []

    def _parts(self, name: str) -> list[str]:
        inner = os.path.relpath(name, self.folder) if self.holds(name) else name
        return list(PurePosixPath(inner.lstrip("/")).parts)
