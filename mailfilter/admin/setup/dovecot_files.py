"""Reading Dovecot's settings, of version 2.3 or 2.4."""

import os
import re
from collections.abc import Callable, Iterator

from mailfilter.api.errors import MailfilterError

DEEPEST_INCLUDE = 20
_COMMENT = re.compile(r"""("(?:[^"\\]|\\.)*")|#.*""")

Settings = dict[tuple[str, ...], str]
"""By their sections and their name, such as ("namespace inbox", "mailbox Junk", "auto")."""


def read_settings(name: str, read: Callable[[str], str | None], glob: Callable[[str], list[str]]) -> Settings:
    def lines(name: str, depth: int) -> Iterator[str]:
        if depth > DEEPEST_INCLUDE:
            raise MailfilterError(f"{name} includes itself")
        for line in re.sub(r"\\\r?\n\s*", " ", read(name) or "").splitlines():
            line = _COMMENT.sub(lambda found: found[1] or "", line).strip()
            if include := re.fullmatch(r"!include(?:_try)?\s+\"?(.+?)\"?", line):
                for each in glob(os.path.join(os.path.dirname(name), include[1])):
                    yield from lines(each, depth + 1)
            else:
                yield line

    settings: Settings = {}
    sections: list[str] = []
    for line in lines(name, 0):
        key, equals, value = line.partition("=")
        if equals:
            settings[(*sections, key.strip())] = value.strip().strip('"')
        elif line.endswith("{"):
            sections.append(" ".join(line[:-1].replace('"', "").split()))
            settings[(*sections, "")] = ""  # a section counts even if it is empty
        elif line == "}":
            sections = sections[:-1]
    return settings
