"""Reading `Authentication-Results` headers (RFC 8601)."""

import re

from mailfilter.api.budget import Buffer
from mailfilter.policy.fields import field_pattern, header_end

HEADER_BUDGET = 65536  # verifiers write at the top
RESULTS = field_pattern("authentication-results")
TOKEN = re.compile(r'(?s)\\.|[()"]|[^\\()"]+')
DOMAIN_PROPERTIES = {
    "spf": ("smtp.mailfrom",),
    "dkim": ("header.d", "header.i"),
    "dmarc": ("header.from",),
}


def authenticated_domains(raw: Buffer, verifiers: frozenset[str]) -> set[str]:
    """The domains for which one of `verifiers` reports a pass.

    The raw header is read: it quotes the sender's words, and decoding those could forge a result.
    """
    domains: set[str] = set()
    top = bytes(raw[: HEADER_BUDGET + 1])
    for match in RESULTS.finditer(top[: header_end(top, HEADER_BUDGET)]):
        verifier, *results = _without_asides(match["value"].decode("latin-1").lower()).split(";")
        if verifiers.isdisjoint(verifier.split()[:1]):
            continue
        for result in results:
            pairs = [word.partition("=")[::2] for word in result.split()]
            if pairs and pairs[0][1] == "pass":
                wanted = DOMAIN_PROPERTIES.get(pairs[0][0], ())
                values = [value for name, value in pairs if name in wanted]
                domains.update(value.rpartition("@")[2] for value in values[:1])
    return domains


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
