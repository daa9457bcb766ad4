"""The verdicts that a site's present filter left in the headers of its mail."""

from collections import Counter
from collections.abc import Mapping, Sequence

from mailfilter.mail.marks import Mark

CAVEAT = (
    "Mail that nobody moved after the present filter filed it counts as that filter being right, "
    "so uncorrected mail flatters it. Mail that it rejected is not in these folders at all."
)
LEAST_SHARE = 0.2
"""A filter that marked less than this of both classes ran at the senders' sites, not at this one."""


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
