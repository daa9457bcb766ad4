"""Files in the state folder: private to its owner, and whole or absent after a crash."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

_MFD_CLOEXEC = 1


def make_folder(path: Path) -> Path:
    if not path.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.mkdir(mode=0o700, exist_ok=True)
        _hand_over(path)
    return path


def open_private(path: Path) -> IO[bytes]:
    """Open a file for writing without emptying it. A new one is readable by its owner only."""
    new = not path.exists()
    flags = os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW
    file = open(path, "wb", opener=lambda name, _: os.open(name, flags, 0o600))  # noqa: SIM115
    if new:
        _hand_over(path)
    return file


@contextmanager
def replacing(path: Path, *, sync: bool = True) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is complete. Without `sync`, a power cut may lose it."""
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}.part")
    try:
        with open_private(draft) as file:
            yield file
            if sync:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if sync:
        sync_folder(path.parent)


def memory_file(name: str) -> int:
    """The descriptor of a file that needs no disk. Some builds of Python, such as conda's, lack the call."""
    import ctypes

    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(name.encode(), _MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


def sync_folder(path: Path) -> None:
    """Make the names in a folder durable."""
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def queued_files(folder: Path) -> list[Path]:
    """A queue's finished files, whose names sort oldest first. Any other file has a dot in its name."""
    try:
        return [folder / name for name in sorted(os.listdir(folder)) if "." not in name]
    except FileNotFoundError:
        return []


def remove_drafts(folder: Path) -> None:
    """Delete what `replacing` left when its process was killed."""
    for draft in folder.glob(".*.part"):
        with suppress(FileNotFoundError):
            if draft.lstat().st_mtime < time.time() - 600:
                draft.unlink()


@contextmanager
def lock(path: Path, *, wait: bool, shared: bool = False) -> Iterator[bool]:
    """Lock a file against other processes. Gives False if one of them has it."""
    mode = (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB)
    with open_private(path) as file:
        taken = False
        with suppress(BlockingIOError):
            fcntl.flock(file, mode)
            taken = True
        yield taken


def _hand_over(path: Path) -> None:
    """What root makes in the daemon's folder must stay usable by the daemon."""
    if os.geteuid() == 0 and (parent := path.parent.stat()).st_uid != 0:
        os.chown(path, parent.st_uid, parent.st_gid, follow_symlinks=False)
