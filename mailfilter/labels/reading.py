"""Going round the folders: all at once for `train`, or in the daemon as each one changes."""

import time
from contextlib import suppress

from mailfilter import disk
from mailfilter.api.progress import Progress
from mailfilter.labels import users
from mailfilter.labels.folder_pass import FolderPass
from mailfilter.labels.folders import Folder, administrators
from mailfilter.labels.watcher import Watcher
from mailfilter.store import files
from mailfilter.store.lesson import CLASSES
from mailfilter.store.node import Node

_POLL_SECONDS = 0.5
_SETTLED_SECONDS = 2.0
"""A directory's time may be this coarse, and a file that has just appeared may still be growing."""


def read_everything(node: Node, progress: Progress) -> None:
    _make_own_folders(node)
    folders = administrators(node.config) + _of_users(node, ham_too=True)
    for folder in folders:
        FolderPass(node, folder, progress).whole()
    _drop_unwatched(node, folders)


class FolderReader:
    """The administrator's folders are watched. Users' are polled: a watch would cost a thread each."""

    def __init__(self, node: Node, progress: Progress) -> None:
        self._node, self._progress = node, progress
        self._watchers = {folder: Watcher(folder.path) for folder in administrators(node.config)}
        self._unlisted: dict[Folder, float] = {}
        """Folders that are owed a full listing, and the time after which anything new in them arrived."""
        self._polled: dict[Folder, tuple[float, float]] = {}
        self._next_poll = self._next_rescan = 0.0

    def step(self) -> bool:
        """Do what is due. True if any folder was read. After an exception, the next step makes up for it."""
        now = time.monotonic()
        if rescan := now >= self._next_rescan:
            self._unlisted = dict.fromkeys(self._watchers, 0.0) | self._unlisted
        if poll := rescan or now >= self._next_poll:
            _make_own_folders(self._node)
            for folder, watcher in self._watchers.items():
                if watcher.renew():
                    self._unlisted.setdefault(folder, 0)
        read = any([self._read_watched(folder, watcher) for folder, watcher in self._watchers.items()])  # noqa: C419
        if poll:
            read |= self._poll_users(rescan)
        if rescan:
            _drop_unwatched(self._node, [*self._watchers, *self._polled])
            self._next_rescan = time.monotonic() + self._node.config.learning.rescan_seconds
        return read

    def close(self) -> None:
        for watcher in self._watchers.values():
            watcher.close()

    def _read_watched(self, folder: Folder, watcher: Watcher) -> bool:
        changes = watcher.take()
        if changes and changes.unknown:
            self._unlisted[folder] = time.time()
        if folder in self._unlisted:
            FolderPass(self._node, folder, self._progress).whole(
                watcher.being_written(), self._unlisted[folder]
            )
        elif changes:
            self._unlisted[folder] = 0
            FolderPass(self._node, folder, self._progress).only(changes.paths)
        return self._unlisted.pop(folder, None) is not None

    def _poll_users(self, rescan: bool) -> bool:
        started = time.monotonic()
        changed = {folder: users.changed_at(folder.path) for folder in _of_users(self._node, ham_too=rescan)}
        now = time.monotonic()
        self._next_poll = now + max(_POLL_SECONDS, 10 * (now - started))
        if rescan:
            self._polled = {folder: self._polled[folder] for folder in changed.keys() & self._polled}
        read = False
        for folder, stamp in changed.items():
            known, listed = self._polled.get(folder, (None, 0.0))
            wall = time.time()
            # Mail in an inbox comes of age, and permissions get mended, with no change to the directory.
            stale = rescan and wall - listed > self._node.config.learning.retrain_seconds
            if stamp != known or stale or abs(listed - stamp) < _SETTLED_SECONDS:
                FolderPass(self._node, folder, self._progress).whole()
                self._polled[folder] = stamp, wall
                read = True
        return read


def _of_users(node: Node, *, ham_too: bool) -> list[Folder]:
    junk = users.junk_folders(node.config)
    owners = [each for each in junk if ham_too and each.kind == "junk"]
    return junk + [folder for each in owners for folder in users.ham_folders(node.config, each)]


def _make_own_folders(node: Node) -> None:
    for label in CLASSES:
        with suppress(OSError):  # it is then reported as unreadable
            disk.make_folder(node.config.state / label)


def _drop_unwatched(node: Node, folders: list[Folder]) -> None:
    with node.database.write() as db:
        files.keep_only(db, node.key, [folder.name for folder in folders])
