"""What `setup` proposes: files to write, in steps, and the commands that make each step take effect."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum

Command = tuple[str, ...]


class Program(StrEnum):
    """In the order of setting up, so that Postfix never calls a milter that is not running."""

    MAILFILTER = "mailfilter"
    DOVECOT = "Dovecot"
    POSTFIX = "Postfix"


RELOADS: dict[Program, list[Command]] = {
    Program.MAILFILTER: [("systemctl", "daemon-reload")],
    Program.DOVECOT: [("doveconf", "-n"), ("systemctl", "try-reload-or-restart", "dovecot")],
    Program.POSTFIX: [("postfix", "check"), ("systemctl", "try-reload-or-restart", "postfix")],
}


@dataclass(frozen=True)
class Change:
    name: str
    old: str | None
    """The file's text now, or None if there is no such file."""
    new: str | None
    original: str | None = None
    """The text that undoing leads back to."""

    def diff(self, sample: str | None = None) -> Iterator[str]:
        """The lines that go and come, or that differ from a sample. In TOML each is led by its section."""
        old, new = (sample or self.old or "").splitlines(), (self.new or "").splitlines()
        for kind, *cuts in difflib.SequenceMatcher(None, old, new).get_opcodes():
            if kind != "equal":
                sections = [f"{line} " for line in new[: cuts[2]] if line.startswith("[")]
                section = sections[-1] if sections and self.name.endswith(".toml") else ""
                yield from (f"- {section}{line}" for line in old[cuts[0] : cuts[1]])
                yield from (f"+ {section}{line}" for line in new[cuts[2] : cuts[3]])


@dataclass(frozen=True)
class Step:
    program: Program
    changes: list[Change]
    after: list[Command]
    before: list[Command] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    """These are made even though no file goes into them."""
