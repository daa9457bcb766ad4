"""Facts from the `Authentication-Results` headers that a trusted verifier itself wrote.

A sender can write such a header under the verifier's name, and stock OpenDKIM leaves most of them in place.
So a header is believed only where it stands higher than anything that the sender can have written.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Collection
from itertools import islice

from mailfilter.adjust.parties import ip_address, is_private
from mailfilter.api.envelope import Envelope
from mailfilter.api.facts import Facts
from mailfilter.mail.budget import SECTION_BYTES
from mailfilter.mail.fields import BLANK_LINE, field_pattern, field_values, header_end
from mailfilter.mail.message import Message
from mailfilter.policy.reported import COMMENT, RESULTS, Report, reports_in, verifier_of

HEADER_BUDGET = 65536
"""Verifiers write at the top, and OpenDKIM accepts no larger header."""
MOST_RESULTS_BYTES = 8192
MOST_SIGNATURES = 20
RECEIVED, SIGNATURE = map(field_pattern, ("received", "dkim-signature"))
_ADDRESS = rb"""[^\s<>()@"\\,;:]++ @ [\w.\x80-\xff-]++"""
_REMARK = rb"""%s | \( (?: [^()<>@"\\] | \( [^()<>@"\\]*+ \) )*+ \)""" % COMMENT
"""Readers differ on where a nested comment ends, so it may hold nothing of an address."""
MAILBOX = re.compile(
    rb"""(?sxi) (?: (?: \s*+ (?P<twice> %s ) \s*+ (?= < (?P=twice) > )
                      | (?: [^<>()@"\\] | "(?: [^"\\] | \\. )*+" | %s )*+ ) (?P<bracket> < ) | \s*+ )
    (?P<address> %s ) (?(bracket) > ) (?: \s | %s )*+"""
    % (_ADDRESS, _REMARK, _ADDRESS, _REMARK)
)
"""One author. Many programs repeat the address as its own name, without quotes."""
HOP = re.compile(
    r"\s*from (?P<helo>\S+)\s+(?:by\s|\((?:(?P<name>\S+) )?\[(?:ipv6:)?(?P<address>[0-9a-f.:]+)\])"
)
TAG = re.compile(rb"[ \t\r\n]*([a-z][a-z0-9_]*)[ \t\r\n]*=([ -~\t\r\n]*)")
_NAME, _NUMBER = re.compile(rb"[\w.-]{1,253}"), re.compile(rb"[0-9]{1,12}")
ECHOED_TAGS = {
    b"a": _NAME,
    b"b": re.compile(rb"[\w+/=\s]+"),
    b"d": _NAME,
    b"s": _NAME,
    b"i": re.compile(rb"(?:[\w.+/@-]|=3D|=(?![0-9A-Fa-f]{2})){0,320}"),
}
"""What a verifier copies from a signature into its header, and the forms in which that does no harm."""


def reported_facts(message: Message, envelope: Envelope, verifiers: Collection[str]) -> Facts:
    """What one of `verifiers` found, under the names that our own checks use.

    For stored mail, give an empty envelope.
    """
    if not verifiers or envelope.unchecked_headers or envelope.outbound:
        return {}
    top = bytes(message.raw[: HEADER_BUDGET + 1])
    if not envelope.frontend:
        top = top.removeprefix(BOM_UTF8)
    head = top[: header_end(top, HEADER_BUDGET)]
    facts: dict[str, str] = {}
    for method, result, domain, policy in _believed(head, envelope, {name.lower() for name in verifiers}):
        if method == "dmarc" and result != "pass":
            domain = domain or message.sender.rpartition("@")[2]
        if domain or result != "pass":
            name = f"{method}:{result}"
            facts[name] = " ".join(dict.fromkeys([*facts.get(name, "").split(), *domain.split()]))
        if policy:
            facts["dmarc:policy"] = policy
    return with_doubt(message, facts)


def with_doubt(message: Message, facts: Facts) -> Facts:
    """The facts, with `from:ambiguous` if a reader could be shown another author than `message.sender`."""
    if not facts:
        return facts
    blank = BLANK_LINE.search(message.raw, 0, SECTION_BYTES)
    end = blank.end() if blank else len(message.raw)
    authors = field_values(bytes(message.raw[:end]), "from") if end <= SECTION_BYTES else []
    mailbox = MAILBOX.fullmatch(authors[0]) if len(authors) == 1 else None
    if mailbox and mailbox["address"].decode(errors="replace").lower() == message.sender:
        return facts
    return {**facts, "from:ambiguous": ""}


def _believed(head: bytes, envelope: Envelope, verifiers: set[str]) -> list[Report]:
    """For each method, the results in the topmost header that has any and may be believed."""
    headers, budget = [], MOST_RESULTS_BYTES
    for field in RESULTS.finditer(head):
        if verifier_of(field["value"]) in verifiers:
            if (budget := budget - len(field["value"])) < 0:
                break
            headers.append((field.start(), list(reports_in(field["value"]))))
    if not headers:
        return []
    first_dkim = next((at for at, reports in headers if any(r.method == "dkim" for r in reports)), None)
    border, next_hop = _border(head, envelope, verifiers)
    if border is None:  # no mail server has handled the message
        border = len(head) if first_dkim is None else first_dkim + 1
    signatures = [_tags(field["value"]) for field in islice(SIGNATURE.finditer(head), MOST_SIGNATURES + 1)]
    if not _harmless(signatures):
        border = 0
    elif envelope.frontend not in ("smtp", "lmtp") and first_dkim is not None and _reported_on(signatures):
        # The verifier must have added a DKIM result, above all of the sender's lines.
        border = max(border, first_dkim + 1)
    believed: list[Report] = []
    for at, reports in headers:
        settled = {report.method for report in believed}
        # Nobody gains by forging a failure. Further down, though, it would be about an earlier delivery.
        believed += [
            report
            for report in reports
            if report.method not in settled
            and (at < border or (at < next_hop and report.result in ("fail", "softfail")))
        ]
    # A verifier may pass over malformed signatures in silence, which must not leave the sender in doubt.
    unverifiable = signatures and not any(_reported_on([each]) for each in signatures)
    if believed and unverifiable and all(report.method != "dkim" for report in believed):
        believed.append(Report("dkim", "permerror", "", ""))
    return believed


def _border(head: bytes, envelope: Envelope, verifiers: set[str]) -> tuple[int | None, int]:
    """Where the `Received` header by which the message entered the site begins, and where the next does."""
    hops = RECEIVED.finditer(head)
    border = None
    if envelope.frontend in ("", "smtp", "lmtp", "spamd"):
        for hop in hops:
            border = hop.start()
            if not _comes_from_verifier(hop["value"].decode(errors="replace").lower(), verifiers):
                break
    else:
        border = 0  # a milter is not shown the mail server's own header
    return border, next((hop.start() for hop in hops), len(head))


def _comes_from_verifier(received: str, verifiers: set[str]) -> bool:
    """Whether a `Received` header records that the verifier's host passed the message on."""
    if not (hop := HOP.match(received)):
        return False
    if hop["name"] in verifiers:
        return True
    address = ip_address(hop["address"] or "::1")
    return hop["helo"] in verifiers and address is not None and (address.is_loopback or is_private(address))


def _tags(signature: bytes) -> dict[bytes, bytes] | None:
    """A signature's tags, or None if its syntax is at all doubtful."""
    found = [TAG.fullmatch(each) for each in signature.rstrip().removesuffix(b";").split(b";", 30)]
    tags = {tag[1]: tag[2].strip() for tag in found if tag}
    return tags if len(tags) == len(found) <= 30 else None


def _harmless(signatures: list[dict[bytes, bytes] | None]) -> bool:
    """OpenDKIM copies tags unquoted, so `i=a=3B=20dkim=3Dpass` would write a result into its own header."""
    return len(signatures) <= MOST_SIGNATURES and all(
        tags is not None
        and all(form.fullmatch(tags[tag]) for tag, form in ECHOED_TAGS.items() if tag in tags)
        for tags in signatures
    )


def _reported_on(signatures: list[dict[bytes, bytes] | None]) -> bool:
    """Whether any verifier adds a result for these. OpenDKIM passes over a malformed signature in silence."""
    return bool(signatures) and all(
        tags
        and all(tags.get(tag) for tag in (b"v", b"a", b"b", b"bh", b"d", b"h", b"s"))
        and b"from" in [name.strip() for name in tags[b"h"].lower().split(b":")]
        and all(_NUMBER.fullmatch(tags.get(tag, b"0")) for tag in (b"t", b"x", b"l"))
        for tags in signatures
    )
