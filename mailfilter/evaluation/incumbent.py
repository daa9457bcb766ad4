"""The verdicts that a site's present filter left in the headers of its mail."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mailfilter.mail.message import Message

CAVEAT = (
    "Mail that nobody moved after the present filter filed it counts as that filter being right, "
    "so uncorrected mail flatters it. Mail that it rejected is not in these folders at all."
)
LEAST_SHARE = 0.2
"""A filter that marked less than this of both classes ran at the senders' sites, not at this one."""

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

    marks = {}
    if bogosity := field("x-bogosity"):
        marks["bogofilter"] = Mark(bogosity.startswith(("spam", "yes")), _number("spamicity=", bogosity))
    # mailfilter writes SpamAssassin's two fields itself, whenever it gives a verdict.
    ours = field("x-mailfilter").startswith(("ham", "unsure", "spam"))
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


def present_filter(
    marks: Sequence[Mapping[str, Mark]], labels: Sequence[bool]
) -> tuple[str, list[Mark | None]] | None:
    """The filter that marked most of this mail, and its verdict on each message that it saw."""
    for name, _ in Counter(name for each in marks for name in each).most_common(1):
        verdicts = [each.get(name) for each in marks]
        marked = Counter(label for label, verdict in zip(labels, verdicts, strict=True) if verdict)
        if all(count < LEAST_SHARE * labels.count(label) for label, count in marked.items()):
            break
        if all(verdict.spam for verdict in verdicts if verdict):  # it leaves no mark on what it passes
            return name, [verdict or Mark(spam=False) for verdict in verdicts]
        return name, verdicts
    return None
