"""Text from mail, times and numbers, as people are shown them on a page, in a digest or in a report."""

import re
from datetime import datetime

from mailfilter.durations import DAY, HOUR

# Control characters, halves of surrogate pairs, and the marks that reorder the text after them. With one
# of those marks, a file named `fdp.exe` reads as `exe.pdf`.
UNSEEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PLAIN_ADDRESS = re.compile(r"\w[\w.+='&#-]{0,199}@[\w-]{1,63}(\.[\w-]{1,63}){0,9}")


def is_plain_address(text: str) -> bool:
    """`From` can hold anything. As a list's entry, `@example.com` would stand for a whole domain."""
    return bool(_PLAIN_ADDRESS.fullmatch(text))


def visible(text: str) -> str:
    return UNSEEN.sub("\ufffd", text)


def one_line(text: str, most: int = 140) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else line[: most - 1] + "…"


def short_time(seconds: float) -> str:
    """In the server's time zone."""
    return f"{datetime.fromtimestamp(seconds):%-d %b %H:%M}"


def full_time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds).astimezone():%a %-d %b %Y, %H:%M:%S %Z}"


def counted(number: float, noun: str) -> str:
    return f"{number:,.10g} {noun}" + ("" if number == 1 else "s")


def span(seconds: float) -> str:
    for unit, length in (("days", DAY), ("hours", HOUR), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def sentence(text: str) -> str:
    """An error's or a trouble's wording, which starts small and has no full stop, as a sentence."""
    return text and f"{text[:1].upper()}{text[1:].removesuffix('.')}."
