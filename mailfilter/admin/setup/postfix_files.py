"""Reading and editing main.cf and master.cf, as postconf(5) and master(5) define them. Comments are kept."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

DEEPEST_REFERENCE = 20
_COMMENT = re.compile(r"(?m)^[ \t]*#.*")
_LOGICAL_LINE = re.compile(r"(?m)^\S.*(?:\s*\n[ \t]+\S.*)*")
_REFERENCE = re.compile(r"\$(?:(\w+)|\{(\w+)\}|\((\w+)\))")
_BRACED = r"\{(?:[^{}]|\{[^{}]*\})*\}"
_ITEM = re.compile(rf"(?:[^\s,{{}}]|{_BRACED})+")
_OPTION = re.compile(rf"(?<=\s)-o\s*({_BRACED}|\S+)")


def items(value: str) -> list[str]:
    """The members of a list. One with braces may hold commas and spaces."""
    return _ITEM.findall(value)


def without_comments(text: str) -> str:
    return _COMMENT.sub("", text)


def without_milter(text: str, address: str) -> str:
    """Text of either file, with a milter taken out of every list."""
    member = rf"(?:\{{\s*{re.escape(address)}\b[^{{}}]*\}}|{re.escape(address)}\b)"
    return re.sub(rf",[ \t]*{member}|[ \t]*{member},?", "", text)


def with_lines(text: str, lines: str) -> str:
    """`lines` at the end of a file, with that file's line ends."""
    lines = lines if text.endswith("\n") or not text else f"\n{lines}"
    return text + (lines.replace("\n", "\r\n") if "\r\n" in text else lines)


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each with its offset. Comments within one are blanked, so that offsets into it hold for the file."""
    for line in _LOGICAL_LINE.finditer(_COMMENT.sub(lambda comment: " " * len(comment[0]), text)):
        yield line.start(), line[0].rstrip()


class MainCf:
    def __init__(self, text: str, defaults: dict[str, str]) -> None:
        self.text, self._defaults = text, defaults
        self._values = dict(defaults)
        self._places: dict[str, tuple[int, int]] = {}
        for start, line in _logical_lines(text):
            name, _, value = line.partition("=")
            self._values[name.strip()] = " ".join(value.split())
            self._places[name.strip()] = start + len(name) + 1, start + len(line)

    def __getitem__(self, name: str) -> str:
        return self.expand(f"${name}")

    def expand(self, value: str) -> str:
        for _ in range(DEEPEST_REFERENCE):
            value = _REFERENCE.sub(lambda found: self._values.get(found[found.lastindex or 0], ""), value)
        return value

    def with_value(self, name: str, value: str) -> "MainCf":
        if name not in self._places:
            return MainCf(with_lines(self.text, f"{name} = {value}\n"), self._defaults)
        start, end = self._places[name]
        return MainCf(self.text[:start] + f" {value}".rstrip() + self.text[end:], self._defaults)

    def with_item(self, name: str, item: str) -> "MainCf":
        if not self._values.get(name):
            return self.with_value(name, item)
        end, comma = self._places[name][1], "" if self._values[name].endswith(",") else ","
        return MainCf(f"{self.text[:end]}{comma} {item}{self.text[end:]}", self._defaults)


@dataclass(frozen=True)
class MasterEntry:
    start: int
    line: str

    @property
    def name(self) -> str:
        return self.line.split()[0]

    @property
    def command(self) -> str:
        return "".join(self.line.split()[7:8])

    @property
    def port(self) -> str:
        """Its number or name. The smtpd behind postscreen counts as `smtp`."""
        return "smtp" if self.line.split()[1:2] == ["pass"] else self.name.rpartition(":")[2]

    @property
    def is_loopback(self) -> bool:
        return self.name.startswith(("127.", "localhost:", "[::1]:", "[127."))

    @property
    def options(self) -> dict[str, str]:
        return {name: value for name, value, _ in self._options()}

    def with_option(self, text: str, name: str, value: str) -> str:
        """`text` is master.cf. The offsets of later entries no longer hold afterwards."""
        option = f"-o {{ {name} = {value} }}" if " " in value else f"-o {name}={value}"
        spans = [span for each, _, span in self._options() if each == name]
        start, end = spans[-1] if spans else (len(self.line), len(self.line))
        return text[: self.start + start] + (option if spans else f"\n  {option}") + text[self.start + end :]

    def _options(self) -> Iterator[tuple[str, str, tuple[int, int]]]:
        for found in _OPTION.finditer(self.line):
            name, _, value = (found[1][1:-1] if found[1].startswith("{") else found[1]).partition("=")
            yield name.strip(), " ".join(value.split()), found.span()


def master_entries(text: str) -> list[MasterEntry]:
    return [MasterEntry(start, line) for start, line in _logical_lines(text)]
