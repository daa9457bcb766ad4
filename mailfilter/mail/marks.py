"""The verdicts that filters leave in a message's header."""

import re
from dataclasses import dataclass

from mailfilter.mail.message import Message
from mailfilter.mail.subjects import tagged_as_spam

_JUNKING_POINTS = 5
_SAYS_SPAM = ("x-spam-flag", "x-spam-status", "x-spam", "x-dspam-result", "x-crm114-status", "x-is-spam")
_VERDICT_FIELDS = frozenset(
    (
        "x-bogosity",
        "x-spam-status",
        "x-spam-flag",
        "x-spam",
        "x-spamd-result",
        "x-rspamd-action",
        "x-rspamd-score",
    )
)
_GIVES_POINTS = ("x-spam-score", "x-spam_score", "x-ms-exchange-organization-scl")
_DRAWS_POINTS = ("x-spam-level", "x-spam-bar", "x-spam_bar", "x-spamd-bar", "x-rspamd-bar")
_NUMBER = r"(-?\d{1,9}(?:\.\d{1,20})?(?:e-?\d{1,2})?)"
_RSPAMD_JUNKS = ("add header", "rewrite subject", "reject", "quarantine")


@dataclass(frozen=True)
class Mark:
    spam: bool
    score: float | None = None


def read_marks(message: Message) -> dict[str, Mark]:
    """Each filter's verdict, by the filter's name."""

    def field(name: str) -> str:
        return message.header(name)[:200].strip().lower()

    marks: dict[str, Mark] = {}
    if not message.has_any(_VERDICT_FIELDS):
        return marks
    if bogosity := field("x-bogosity"):
        marks["bogofilter"] = Mark(bogosity.startswith(("spam", "yes")), _number("spamicity=", bogosity))
    # mailfilter writes SpamAssassin's two fields itself, whenever it gives a verdict.
    ours = our_verdict(message) in ("ham", "unsure", "spam")
    status, flag = ("", "") if ours else (field("x-spam-status"), field("x-spam-flag"))
    flagged = status.startswith("yes") or flag.startswith("yes")
    result, action, score = field("x-spamd-result"), field("x-rspamd-action"), field("x-rspamd-score")
    if result or action or score or (field("x-spam") == "yes" and not status):
        spam = flagged or field("x-spam") == "yes" or action in _RSPAMD_JUNKS or "true [" in result
        marks["Rspamd"] = Mark(spam, _number(r"\[", result) if result else _number("^", score))
    elif status or flag:
        marks["SpamAssassin"] = Mark(flagged, _number("(?:score|hits)=", status))
    return marks


def _number(before: str, text: str) -> float | None:
    found = re.search(before + _NUMBER, text)
    return float(found[1]) if found else None


def our_verdict(message: Message) -> str:
    """The verdict that this filter wrote on a delivered message, if any."""
    return message.header("x-mailfilter").partition(";")[0].strip().lower()


def marked_as_spam(message: Message) -> bool:
    """Whether this filter or any other left a mark by which a rule would file the message in Junk."""

    def fields(names: tuple[str, ...]) -> list[str]:
        return [value[:200].strip().lower() for name in names for value in message.headers.get(name, ())]

    return (
        our_verdict(message) == "spam"
        or any(mark.spam for mark in read_marks(message).values())
        or any(value.startswith(("yes", "true", "spam")) for value in fields(_SAYS_SPAM))
        or any((_number("^", value) or 0) >= _JUNKING_POINTS for value in fields(_GIVES_POINTS))
        or any(value.count("*") + value.count("+") >= _JUNKING_POINTS for value in fields(_DRAWS_POINTS))
        or tagged_as_spam(message.header("subject")[:200].strip())
    )
