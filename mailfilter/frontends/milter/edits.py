"""A decision, as the packets that make a mail server edit its own copy of the message."""

from collections import Counter

from mailfilter.frontends.milter.wire import header_packet
from mailfilter.policy import stamp
from mailfilter.policy.decision import Decision


def header_edits(head: bytes, decision: Decision, tag: str, leading_space: bool, verifier: str) -> bytes:
    """With `leading_space`, a value has the space after the colon; else the mail server adds it."""
    space = b" " if leading_space else b""
    stale = stamp.stale_fields(head, stamp.stale_names(decision))
    counts = Counter(field[0].partition(b":")[0].rstrip().title() for field in stale) if stale else {}
    # Last first, since mail servers differ on whether a deletion renumbers the rest.
    edits = [header_packet(b"m", n, name, b"") for name, count in counts.items() for n in range(count, 0, -1)]
    for n in reversed(stamp.forged_results(head, decision, verifier)):
        edits.append(header_packet(b"m", n, b"Authentication-Results", b""))
    if (subject := stamp.tagged_subject(head, decision, tag)) is not None:
        value = space + subject.lstrip().replace(b"\r\n", b"\n")
        edits.append(header_packet(b"m", 1, b"Subject", value))  # adds one if there is none
    for name, text in reversed([*stamp.results_fields(decision, verifier), *stamp.new_fields(decision)]):
        edits.append(header_packet(b"i", 0, name.encode(), space + text.encode()))
    return b"".join(edits)
