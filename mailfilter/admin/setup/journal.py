"""Carrying steps out, and the record by which they are undone."""

import difflib
import itertools
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from mailfilter import disk
from mailfilter.admin.setup.postfix_files import without_milter
from mailfilter.admin.setup.root import Root
from mailfilter.admin.setup.service import DIGEST_TIMER, UNIT
from mailfilter.admin.setup.steps import RELOADS, Change, Command, Program, Step
from mailfilter.api.errors import MailfilterError

JOURNAL = "/var/lib/mailfilter-setup/journal.json"
"""It quotes the servers' settings, so it lies where the daemon cannot read it."""
COPY, KEPT = ".before-mailfilter", ".undone"


class ChangedFile(msgspec.Struct):
    program: Program
    original: bytes | None
    written: bytes
    milter: str = ""
    """For Postfix's files, the address that was added."""
    copy: str = ""


class JournalFile(msgspec.Struct):
    files: dict[str, ChangedFile] = {}
    folders: list[str] = []
    """Those that were made, outermost first."""


class Journal:
    def __init__(self, root: Root) -> None:
        self._root = root
        try:
            self._contents = msgspec.json.decode(root.read(JOURNAL) or "{}", type=JournalFile)
        except msgspec.DecodeError as error:
            raise MailfilterError(
                f"{root.locate(JOURNAL)} is damaged; put the *{COPY} copies back by hand, and delete it"
            ) from error

    def original(self, name: str) -> str | None:
        """A file as it would be without our changes, but with whatever has been edited since."""
        text, entry = self._root.read(name), self._contents.files.get(name)
        if entry is None or text is None:
            return text
        if entry.original is None:
            return None
        text = _reverted(text, _text(entry.written), _text(entry.original))
        return without_milter(text, entry.milter) if entry.milter else text

    def changes(self, files: dict[str, str]) -> list[Change]:
        """What it takes to have these files. One that we made is left alone once somebody has edited it."""
        wanted = [
            Change(name, self._root.read(name), new, self.original(name)) for name, new in files.items()
        ]
        return [each for each in wanted if each.old != each.new and not self.is_customised(each.name)]

    def is_customised(self, name: str) -> bool:
        entry = self._contents.files.get(name)
        return bool(
            entry and entry.original is None and self._root.read(name) not in (None, _text(entry.written))
        )

    def apply(self, step: Step, milter: str, run: Callable[[Command], None]) -> None:
        """If a command fails, the servers' files are put back. Ours stay, so that they can be mended."""
        self._make_folders(os.path.dirname(JOURNAL), *step.folders)
        for change in step.changes:
            assert change.new is not None
            earlier = self._contents.files.get(change.name)
            self._contents.files[change.name] = ChangedFile(
                step.program,
                None if change.original is None else _bytes(change.original),
                _bytes(change.new),
                milter if step.program is Program.POSTFIX and milter not in (change.original or "") else "",
                earlier.copy if earlier else self._copy(change.name, COPY),
            )
            self._make_folders(os.path.dirname(change.name))
        self._save()
        try:
            for change in step.changes:
                self._write(change.name, change.new)
            for command in step.after:
                run(command)
        except (MailfilterError, OSError):
            for change in step.changes if step.program is not Program.MAILFILTER else ():
                self._write(change.name, change.old)
            raise

    def undoing(self) -> list[Step]:
        steps = []
        for program in reversed(Program):
            names = [name for name, entry in self._contents.files.items() if entry.program is program]
            changes = [Change(name, self._root.read(name), self.original(name)) for name in names]
            removed = {each.name for each in changes if each.old and not each.new}
            stop: list[Command] = [
                ("systemctl", "disable", "--now", os.path.basename(unit).removesuffix(".service"))
                for unit in (DIGEST_TIMER, UNIT)
                if unit in removed
            ]
            steps += [Step(program, changes, RELOADS[program], stop)] if changes else []
        return steps

    def undo(self, step: Step, run: Callable[[Command], None]) -> None:
        for command in step.before:
            run(command)
        for change in step.changes:
            if self.is_customised(change.name):
                self._copy(change.name, KEPT)
            self._write(change.name, change.new)
            if change.name.endswith(".sieve"):
                self._write(change.name.removesuffix(".sieve") + ".svbin", None)
        for command in step.after:
            run(command)
        for change in step.changes:
            if (copy := self._contents.files.pop(change.name).copy) and self._root.read(copy) == change.new:
                self._write(copy, None)
        self._save()

    def _save(self) -> None:
        if self._contents.files:
            with disk.replacing(self._root.locate(JOURNAL)) as file:
                file.write(msgspec.json.encode(self._contents))
            return
        self._write(JOURNAL, None)
        for name in reversed(self._contents.folders):
            with suppress(OSError):  # it holds somebody else's files by now
                self._root.locate(name).rmdir()

    def _copy(self, name: str, suffix: str) -> str:
        """The copy's name, if there is a file to copy. No earlier copy is overwritten."""
        if not self._root.exists(name):
            return ""
        names = (f"{name}{suffix}{f'.{number}' if number else ''}" for number in itertools.count())
        copy = next(each for each in names if not self._root.exists(each))
        shutil.copy2(self._root.locate(name), self._root.locate(copy))
        return copy

    def _make_folders(self, *names: str) -> None:
        for name in names:
            for folder in map(str, (*reversed(Path(name).parents), name)):
                if not self._root.exists(folder):
                    self._root.locate(folder).mkdir(parents=True)
                    self._root.locate(folder).chmod(0o755)
                    self._contents.folders.append(folder)

    def _write(self, name: str, text: str | None) -> None:
        path = self._root.locate(name)
        if text is None:
            path.unlink(missing_ok=True)
            return
        status = path.stat() if path.exists() else None
        with disk.replacing(path) as file:
            file.write(_bytes(text))
            if status:
                os.fchown(file.fileno(), status.st_uid, status.st_gid)
            os.fchmod(file.fileno(), status.st_mode if status else 0o644)


def _reverted(text: str, written: str, original: str) -> str:
    """`text` with each passage that we wrote put back, if it is still there and cannot be mistaken."""
    if text in (written, original):
        return original
    text = f"\n{text}"
    for theirs, ours in _passages(original.splitlines(keepends=True), written.splitlines(keepends=True)):
        if ours and text.count(f"\n{ours}") == 1:
            text = text.replace(f"\n{ours}", f"\n{theirs}" + ("\n" if theirs and theirs[-1] != "\n" else ""))
    return text[1:]


def _passages(before: list[str], after: list[str]) -> Iterator[tuple[str, str]]:
    """Each changed line, and each run of added ones, with what stood there before."""
    for kind, *cuts in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if kind != "equal":
            old, new = before[cuts[0] : cuts[1]], after[cuts[2] : cuts[3]]
            paired = min(len(old), len(new)) - (len(old) > len(new))
            yield from zip(old[:paired], new[:paired], strict=True)
            yield "".join(old[paired:]), "".join(new[paired:])


def _text(raw: bytes) -> str:
    return raw.decode(errors="surrogateescape")


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
