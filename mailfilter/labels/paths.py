"""The PATHs of `learn`, `evaluate` and `tune`: which mail each one stands for."""

import glob
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from mailfilter.api.errors import MailfilterError
from mailfilter.labels.folders import Folder, printable_path
from mailfilter.mail.marks import marked_as_spam
from mailfilter.mail.message import Message
from mailfilter.mailboxes import Mail, Reason, Skipped, read_path
from mailfilter.store.lesson import Label


class LabelledPaths:
    """The PATHs of one command. Where one lies inside another, the inner one alone decides."""

    def __init__(self, given: Iterable[tuple[Label, Path]], junk: Iterable[Path] = ()) -> None:
        """Raises MailfilterError if a PATH does not exist, or if a glob matches nothing."""
        self._matches = {(label, path): _expand(label, path) for label, path in given}
        self.given = list(self._matches)
        self.junk = [folder for path in junk for folder in _expand("spam", path)]
        """Users' Junk folders. They are not read here, not even as a part of another PATH."""
        self._wildcards: dict[str, int] = {}
        """For each real path, the fewest wildcards with which a PATH reaches it."""
        for folders in (*self._matches.values(), self.junk):
            for folder in folders:
                real, count = os.path.realpath(folder.path), len(folder.wild)
                self._wildcards[real] = min(count, self._wildcards.get(real, count))
        self._read: set[tuple[Label, str]] = set()

    def read(
        self, label: Label, path: Path, *, documents: bool = False
    ) -> Iterator[tuple[Folder, Iterable[Mail | Skipped]]]:
        """Each file or folder that a PATH matches, with its mail. None is read twice for one label."""
        for folder in self._matches[label, path]:
            real = os.path.realpath(folder.path)
            if len(folder.wild) == self._wildcards[real] and (label, real) not in self._read:
                self._read.add((label, real))
                mail = folder.vet(read_path(Path(folder.path), documents=documents, but=self._wildcards))
                yield folder, map(_unless_marked, mail) if self.junk and label == "ham" else mail


class SkipSummary:
    """Sums up what was skipped, in a line for each reason."""

    def __init__(self) -> None:
        self._firsts: dict[Reason, Skipped] = {}
        self._counts: Counter[Reason] = Counter()

    def add(self, skipped: Skipped) -> None:
        self._firsts.setdefault(skipped.reason, skipped)
        self._counts[skipped.reason] += 1

    def report(self, warn: Callable[[str], None]) -> None:
        for reason, count in self._counts.items():
            warn(
                f"skipped {self._firsts[reason]}" + (f", and {count - 1:,} more like it" if count > 1 else "")
            )


def path_argument(text: str) -> Path:
    """An empty PATH, as an unset shell variable gives, must not stand for the current folder."""
    if not text:
        raise MailfilterError("a PATH is empty")
    return Path(text)


def _unless_marked(item: Mail | Skipped) -> Mail | Skipped:
    """Where a filter only tags spam, that spam lies in users' inboxes, and nobody has called it ham."""
    marked = isinstance(item, Mail) and marked_as_spam(Message(item.raw))
    return Skipped(item.path, Reason.MISFILED) if marked else item


def _expand(label: Label, path: Path) -> list[Folder]:
    """A name that exists is never taken for a glob, so `[Gmail].sbd` needs no escaping."""
    if str(path) == "-":
        return [Folder("-", label, "learn:-")]
    path = path if os.path.lexists(path) else Path(os.path.expanduser(path))
    # The part that exists is not a pattern either.
    known = next(each for each in (path, *path.parents) if os.path.lexists(each) or each == each.parent)
    masks = path.relative_to(known).parts
    matches = sorted(map(Path, glob.glob(os.path.join(glob.escape(str(known)), *masks), recursive=True)))
    if not matches:
        problem = "nothing matches it" if glob.has_magic("".join(masks)) else "no such file or folder"
        raise MailfilterError(f"{path}: {problem}")
    return [
        Folder(
            str(match),
            label,
            f"learn:{printable_path(os.path.abspath(match))}",
            wild=tuple(name for name in match.relative_to(known).parts if name not in masks),
        )
        for match in matches
    ]
