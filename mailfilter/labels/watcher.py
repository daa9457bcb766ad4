"""Hearing from the kernel what has changed in a folder. Rescans make up for whatever it does not report."""

import logging
import os
import threading
import time
from dataclasses import dataclass

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

QUIET = 0.15
LONGEST_WAIT = 0.7
WRITER_PATIENCE = 10.0
"""Seconds for which a new file is left alone while its writer has it open but writes nothing."""

# Reading a file is an event too, so only these are asked for.
_EVENTS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileClosedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Changes:
    paths: set[str]
    unknown: bool
    """Events were lost, or a directory moved: the whole folder must be listed."""


class Watcher(events.FileSystemEventHandler):
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._real = folder
        self._inode: tuple[int, int] | None = None
        self._observer: BaseObserver | None = None
        self._lock = threading.Lock()
        self._paths: set[str] = set()
        self._created: set[str] = set()
        self._writing: dict[str, float] = {}
        self._unknown = False
        self._first = self._last = 0.0

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        """Runs in watchdog's thread, which any exception would end, so it only takes notes."""
        now = time.monotonic()
        paths = [
            self._folder + os.fsdecode(each)[len(self._real) :]
            for each in (event.src_path, event.dest_path)
            if each
        ]
        with self._lock:
            if not (self._paths or self._unknown):
                self._first = now
            self._last = now
            if event.is_directory or isinstance(event, events.EventsLostEvent):
                self._unknown = True
            elif isinstance(event, events.FileCreatedEvent):
                self._created.update(paths)
                self._paths.update(paths)
            elif isinstance(event, events.FileModifiedEvent) and (
                paths[0] in self._created or paths[0] in self._writing
            ):
                self._writing[paths[0]] = now
            else:
                self._created.discard(paths[0])
                self._writing.pop(paths[0], None)
                self._paths.update(paths)

    def take(self) -> Changes | None:
        """What has changed, once events have paused, so that a burst comes whole."""
        now = time.monotonic()
        with self._lock:
            if now - self._last < QUIET and now - self._first < LONGEST_WAIT:
                return None
            stalled = {path for path, at in self._writing.items() if now - at > WRITER_PATIENCE}
            self._writing = {path: at for path, at in self._writing.items() if path not in stalled}
            changes = Changes((self._paths | stalled) - self._writing.keys(), self._unknown)
            self._paths, self._created, self._unknown = set(), set(), False
        return changes if changes.paths or changes.unknown else None

    def being_written(self) -> set[str]:
        with self._lock:
            return set(self._writing)

    def renew(self) -> bool:
        """Watch afresh if the folder is new or was replaced, or watchdog's threads died. True if so."""
        try:
            status = os.stat(self._folder)
        except OSError:
            return False
        inode, observer = (status.st_dev, status.st_ino), self._observer
        threads = [observer, *observer.emitters] if observer else []
        if inode == self._inode and all(thread.is_alive() for thread in threads):
            return False
        self.close()
        self._inode, self._real = inode, os.path.realpath(self._folder)
        observer = Observer()
        try:
            observer.schedule(self, self._real, recursive=True, event_filter=_EVENTS)
            observer.start()
            self._observer = observer
        except OSError as error:
            log.warning("cannot watch %s, so only rescans will read it: %s", self._folder, error)
        return True

    def close(self) -> None:
        if self._observer:
            self._observer.stop()
            self._observer = None
