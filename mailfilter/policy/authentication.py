"""Whom a message is proven to be from, by `Authentication-Results` headers (RFC 8601).

Headers are read raw and strictly: what the verifier read one way must not be read another way here.
"""

import re
from itertools import islice

from mailfilter.mail.budget import Buffer
from mailfilter.mail.fields import BLANK_LINE, field_pattern, header_end
from mailfilter.policy.decision import readable

HEADER_BUDGET = 65536  # verifiers write at the top
RESULTS, FROM = field_pattern("authentication-results"), field_pattern("from")
TOKEN = re.compile(r'(?s)\\.|[()"]|[^\\()"]+')
WORD = re.compile(r"[^ \t\r\n]+")
COMMENT = rb"\( (?: [^()\\] | \\. )*+ \)"
VERIFIER = re.compile(rb'(?sx) \s*+ ([^\s()";\\]++) (?: \s | [0-9] | %s )*+ ; (.*)' % COMMENT)
MAILBOX = re.compile(
    rb"""(?sx) (?: (?: [^<>()@"\\] | "(?: [^"\\] | \\. )*+" | %s )*+ (<) | \s*+ )
    (?P<address> [^\s<>()@"\\,;:]++ @ [\w.-]++ ) (?(1) > ) (?: \s | %s )*+"""
    % (COMMENT, COMMENT)
)
DOMAIN_PROPERTIES = {
    "spf": ("smtp.mailfrom",),
    "dkim": ("header.d", "header.i"),
    "dmarc": ("header.from",),
}


def proven_senders(raw: Buffer, envelope_sender: bytes, verifiers: frozenset[str]) -> list[str]:
    """The author and the envelope sender, each if one of `verifiers` reports a pass for its domain."""
    if not (passes := _passes(raw, verifiers)):
        return []
    # Anyone can send a signed message again in another envelope, so only SPF speaks for that.
    claims = [(_sole_author(raw), tuple(DOMAIN_PROPERTIES)), (envelope_sender, ("spf",))]
    proven = []
    for address, methods in claims:
        sender = readable(address).lower()
        if "@" in sender and any((method, sender.rpartition("@")[2]) in passes for method in methods):
            proven.append(sender)
    return proven


def _sole_author(raw: Buffer) -> bytes:
    """The address in `From`, or nothing if there is any doubt about which one that is."""
    blank = BLANK_LINE.search(raw)
    fields = list(islice(FROM.finditer(raw, 0, blank.end() if blank else len(raw)), 2))
    mailbox = MAILBOX.fullmatch(fields[0]["value"]) if len(fields) == 1 else None
    return mailbox["address"] if mailbox else b""


def _passes(raw: Buffer, verifiers: frozenset[str]) -> set[tuple[str, str]]:
    """Methods and their domains."""
    passes: set[tuple[str, str]] = set()
    top = bytes(raw[: HEADER_BUDGET + 1])
    for field in RESULTS.finditer(top[: header_end(top, HEADER_BUDGET)]):
        match = VERIFIER.fullmatch(field["value"].lower())
        if not match or readable(match[1]) not in verifiers:
            continue
        for result in _without_asides(match[2].decode(errors="replace")).split(";"):
            pairs = [word.partition("=")[::2] for word in WORD.findall(result)]
            if pairs and pairs[0][1] == "pass":
                method = pairs[0][0]
                values = [value for name, value in pairs if name in DOMAIN_PROPERTIES.get(method, ())]
                passes.update((method, value.rpartition("@")[2]) for value in values[:1])
    return passes


def _without_asides(value: str) -> str:
    """Drop comments, and whatever in a quoted string could pass for syntax."""
    kept, depth, quoted = [], 0, False
    for token in TOKEN.findall(value):
        if token == '"' and not depth:
            quoted = not quoted
        elif quoted:
            kept.append(re.sub(r"[\s;=]", "_", token))
        elif token == "(":
            depth += 1
        elif token == ")" and depth:
            depth -= 1
            kept.append(" ")
        elif not depth:
            kept.append(token)
    return "".join(kept)
