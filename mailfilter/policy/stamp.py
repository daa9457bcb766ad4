"""Our verdict headers, and writing them into a message's raw bytes."""

import re
from mmap import mmap

from mailfilter.api.verdict import Verdict, VerdictReason
from mailfilter.mail.fields import field_pattern, field_values, header_end
from mailfilter.mail.message import Message
from mailfilter.policy.decision import Decision
from mailfilter.policy.reported import RESULTS, bears_name, results_value

REQUIRED_POINTS = 5.0
OUR_HEADER: tuple[str, ...] = ("X-Mailfilter",)
VERDICT_HEADERS = (*OUR_HEADER, "X-Spam-Flag", "X-Spam-Status")
FIELDS = {names: field_pattern(*names) for names in (OUR_HEADER, VERDICT_HEADERS)}
VERDICT_LINE = re.compile(rb"\n(?i:%s|Authentication-Results)" % "|".join(VERDICT_HEADERS).encode())
SUBJECT = field_pattern("subject")
MBOX_LINE = re.compile(rb"From (?![ \t]*:).*\n")
VOTES_PER_LINE = 16


def points(decision: Decision) -> float:
    """The score on SpamAssassin's scale, 0 to 10: it reaches 5.0 exactly when the verdict is spam."""
    score, threshold = decision.score or 0.0, decision.ruling.threshold
    if not decision.is_shown:
        return 0.0
    if decision.reason != VerdictReason.VOTE and decision.verdict is not Verdict.UNSURE:
        return 10.0 if decision.verdict is Verdict.SPAM else 0.0
    if decision.verdict is Verdict.SPAM:
        return REQUIRED_POINTS * (1 + (score - threshold) / max(1 - threshold, 1e-9))
    return min(REQUIRED_POINTS * score / threshold, REQUIRED_POINTS - 0.1)


def summary(decision: Decision) -> str:
    """The value of `X-Mailfilter`."""
    result, text = decision.result, f"{decision.verdict}"
    if decision.score is not None:
        votes = [f"{name}:-" if vote is None else f"{name}:{vote:.3f}" for name, vote in result.votes.items()]
        for index in range(VOTES_PER_LINE, len(votes), VOTES_PER_LINE):
            votes[index] = "\n\t" + votes[index]
        text += f"; score={decision.score:.6f}; votes={','.join(votes)}"
    if result.model:
        text += f"; model={result.model}"
    text += f"; id={decision.id}"
    return text if decision.reason == VerdictReason.VOTE else f"{text}; reason={decision.reason}"


def symbol(decision: Decision) -> str:
    """The verdict as the name of a rule, as the clients of spamd and Rspamd show it."""
    return f"MAILFILTER_{(Verdict.UNSCANNED if decision.shadow else decision.verdict).upper()}"


def reason_in(header: str) -> str:
    """The reason in a value that `summary` wrote."""
    return header.partition("; reason=")[2].strip() or VerdictReason.VOTE


def new_fields(decision: Decision) -> list[tuple[str, str]]:
    """Names and values. A value may be folded with LF."""
    if not decision.is_shown:
        return []
    fields = [("X-Mailfilter", summary(decision))]
    if decision.verdict is Verdict.UNSCANNED:
        return fields
    status = f"score={points(decision):.1f} required={REQUIRED_POINTS}"
    if decision.verdict is Verdict.SPAM:
        return [("X-Spam-Flag", "YES"), ("X-Spam-Status", f"Yes, {status}"), *fields]
    return [("X-Spam-Status", f"No, {status}"), *fields]


def results_fields(decision: Decision, verifier: str) -> list[tuple[str, str]]:
    """Our `Authentication-Results`, if we have a name as a verifier."""
    if not verifier or decision.shadow or decision.envelope.outbound:
        return []
    return [("Authentication-Results", results_value(verifier, decision.facts))]


def forged_results(head: bytes, decision: Decision, verifier: str) -> list[int]:
    """Which `Authentication-Results` fields, counted from 1, bear our name and so must go (RFC 8601, 5)."""
    if not verifier or decision.shadow:
        return []
    values = field_values(head, "authentication-results")
    return [number for number, value in enumerate(values, 1) if bears_name(value, verifier)]


def stale_names(decision: Decision) -> tuple[str, ...]:
    """Where we give no verdict on inbound mail, another filter's stands."""
    unjudged = decision.verdict is Verdict.UNSCANNED and not decision.envelope.outbound
    return OUR_HEADER if decision.shadow or unjudged else VERDICT_HEADERS


def edited_end(raw: bytes | mmap, limit: int) -> int:
    """Where the header that we edit ends: at `limit` at the latest, unless a verdict is hidden past that."""
    end = header_end(raw, limit)
    if len(raw) <= limit or raw[end : end + 2].startswith((b"\n", b"\r\n")):
        return end
    whole = header_end(raw, len(raw))
    return whole if VERDICT_LINE.search(raw, max(end - 1, 0), whole) else end


def stale_fields(head: bytes, names: tuple[str, ...]) -> list[re.Match[bytes]]:
    lowered = head.lower()  # far quicker than the pattern, which most mail does not need
    if b"x-spam-" in lowered or b"x-mailfilter" in lowered:
        return list(FIELDS[names].finditer(head))
    return []


def tagged_subject(head: bytes, decision: Decision, tag: str) -> bytes | None:
    """What should follow `Subject:`, or None to leave it be."""
    if not tag or not decision.is_shown or decision.verdict is not Verdict.SPAM:
        return None
    field = SUBJECT.search(head)
    if field and Message(field[0]).header("subject").lstrip().startswith(tag):
        return None
    # The space keeps an encoded word valid, and the rest of the subject is not touched.
    return b" %s %s" % (tag.encode(), field["value"].strip()) if field else b" " + tag.encode()


def stamp(
    raw: bytes | mmap, decision: Decision, tag: str, limit: int, trace: str = "", verifier: str = ""
) -> tuple[bytes, int]:
    """The message's new beginning, and the offset in `raw` from which the rest follows unchanged.

    `trace` is the value of a `Received` header to go on top. `verifier` is `Config.own_verifier`.
    """
    end = edited_end(raw, limit)
    head = raw[:end]
    if (subject := tagged_subject(head, decision, tag)) is not None:
        line = b"Subject:" + subject + _line_end(raw)
        head, found = SUBJECT.subn(lambda _: line, head, count=1)
        head = head if found else _prepend(line, head, raw)
    fields = [("Received", trace), *new_fields(decision)] if trace else new_fields(decision)
    if forged_results(head, decision, verifier):
        head = RESULTS.sub(lambda field: b"" if bears_name(field["value"], verifier) else field[0], head)
    return _rewrite(head, raw, stale_names(decision), [*results_fields(decision, verifier), *fields]), end


def as_released(raw: bytes, message_id: str) -> bytes:
    """A held message with the verdict of the person who released it."""
    end = header_end(raw, len(raw))
    fields = [
        ("X-Spam-Status", f"No, score=0.0 required={REQUIRED_POINTS}"),
        ("X-Mailfilter", f"{Verdict.HAM}; id={message_id}; reason={VerdictReason.RELEASED}"),
    ]
    return _rewrite(raw[:end], raw, VERDICT_HEADERS, fields) + raw[end:]


def _rewrite(head: bytes, raw: bytes | mmap, stale: tuple[str, ...], fields: list[tuple[str, str]]) -> bytes:
    """`head`, the header section of `raw`, with `fields` in place of those named `stale`."""
    if stale_fields(head, stale):
        head = FIELDS[stale].sub(b"", head)
    lines = "".join([f"{name}: {value}\n" for name, value in fields]).encode()
    return _prepend(lines.replace(b"\n", _line_end(raw)), head, raw) if lines else head


def _prepend(lines: bytes, head: bytes, raw: bytes | mmap) -> bytes:
    start = match.end() if (match := MBOX_LINE.match(head)) else 0
    if (head or raw)[start : start + 1] in (b" ", b"\t"):
        lines += _line_end(raw)  # or the sender's first line would continue our last; Postfix does the same
    return head[:start] + lines + head[start:]


def _line_end(raw: bytes | mmap) -> bytes:
    first = raw.find(b"\n", 0)
    return b"\n" if first >= 0 and raw[first - 1 : first] != b"\r" else b"\r\n"
