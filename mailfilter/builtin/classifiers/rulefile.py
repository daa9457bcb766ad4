"""An administrator's rules, as they are written in a TOML file."""

import functools
import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, field

from mailfilter import Message

HEADER_NAME = re.compile(r"[!-9;-~]+")
NOT_ASCII = re.compile(r"[^\x00-\x7f]+")

Pattern = Annotated[str, Meta(min_length=1)]


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Pattern and text are both normalised. A wide bracket becomes a literal one, not syntax."""
    composed = unicodedata.normalize("NFC", pattern)
    plain = NOT_ASCII.sub(lambda run: re.escape(unicodedata.normalize("NFKC", run[0])), composed)
    return re.compile(plain, re.IGNORECASE | re.MULTILINE)


def _found(pattern: str, text: str) -> bool:
    return _compiled(pattern).search(unicodedata.normalize("NFKC", text)) is not None


class Tests(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    header: dict[str, Pattern] = {}
    """A regular expression that some value of the named header must contain."""
    text: Pattern | None = None
    """A regular expression that the visible text must contain."""
    feature: dict[str, float] = {}
    """The least value that the named feature must have."""

    def __post_init__(self) -> None:
        for name in self.header:
            if not HEADER_NAME.fullmatch(name):
                raise ValueError(f"{name!r} is not a header name")
        for pattern in (*self.header.values(), self.text or ""):
            try:
                _compiled(pattern)
            except re.error as error:
                raise ValueError(f"bad regular expression {pattern!r}: {error}") from error

    def outcomes(self, message: Message, features: Mapping[str, float]) -> Iterator[bool]:
        for name, pattern in self.header.items():
            yield any(_found(pattern, value) for value in message.headers.get(name.lower(), ()))
        if self.text is not None:
            yield _found(self.text, message.text)
        for name, least in self.feature.items():
            yield features.get(name, 0) >= least

    def phrases(self) -> list[str]:
        return [
            *(f"{name.lower()} matches /{pattern}/" for name, pattern in self.header.items()),
            *([] if self.text is None else [f"text matches /{self.text}/"]),
            *(f'"{name}" >= {least:g}' for name, least in self.feature.items()),
        ]


class WrittenRule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Matches when every `if` test holds and no `unless` test does."""

    then: Literal["ham", "spam"]
    when: Tests = field(name="if", default_factory=Tests)
    unless: Tests = field(default_factory=Tests)
    weight: Annotated[float, Meta(gt=0, le=1e9)] = 1.0

    def __post_init__(self) -> None:
        if not self.phrases():
            raise ValueError("a rule needs an `if` or an `unless`")

    def matches(self, message: Message, features: Mapping[str, float]) -> bool:
        return all(self.when.outcomes(message, features)) and not any(self.unless.outcomes(message, features))

    def phrases(self) -> list[str]:
        return self.when.phrases() + [f"not {phrase}" for phrase in self.unless.phrases()]


class RuleFile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    rule: tuple[WrittenRule, ...] = ()


@functools.lru_cache(maxsize=32)
def parse(source: str) -> tuple[WrittenRule, ...]:
    return msgspec.convert(tomllib.loads(source), RuleFile).rule


def read(file: str) -> str:
    """The text of a rule file, once it is known to parse."""
    try:
        source = Path(file).read_text("utf-8-sig")
        parse(source)
    except UnicodeDecodeError as error:
        raise ValueError(f"{file}: not UTF-8 text; save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise ValueError(f"{file}: {str(error).replace('`$.', '`')}") from error
    return source
