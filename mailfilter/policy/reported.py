"""Reading and writing one `Authentication-Results` header (RFC 8601).

It is read raw and strictly: what the verifier wrote one way must not be read another way here.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from mailfilter.api.facts import Facts
from mailfilter.mail.fields import field_pattern

RESULTS = field_pattern("authentication-results")
_WORDS = ("pass", "fail", "none", "temperror", "permerror")
WORDS = {"spf": (*_WORDS, "softfail", "neutral"), "dkim": (*_WORDS, "neutral", "policy"), "dmarc": _WORDS}
COMMENT = rb"\( (?: [^()\\] | \\. )*+ \)"
VERIFIER = re.compile(
    rb"""(?sx) (?: \s | %s )*+ (")? (?P<name> [^\s()";\\/]++ ) (?: / [^\s()";\\]*+ )? (?(1) " )
    (?: \s | [0-9] | %s )*+ ; (?P<results> .*)"""
    % (COMMENT, COMMENT)
)
"""OpenDKIM can put `/QUEUE-ID` after its name."""
TOKEN = re.compile(r'(?s)\\.|[()";]|[^\\()";]+')
BLANKS = re.compile(r"[ \t\r\n]+")
METHOD = re.compile(r" ?(spf|dkim|dmarc) ?(?:/ ?1 ?)?= ?([^ ]*)")
PROPERTY = re.compile(r" ([a-z]+) ?\. ?([a-z-]+) ?= ?([^ ]*)")
DOMAIN = re.compile(r"[\w.-]{1,253}")
DOMAIN_PROPERTIES = {"spf": ("smtp.mailfrom",), "dkim": ("header.d", "header.i"), "dmarc": ("header.from",)}
POLICIES = ("none", "quarantine", "reject")
POLICY = re.compile(
    r"(?<![\w.-])(?:p|policy|policy\.dmarc|policy\.published-domain-policy) ?= ?(none|quarantine|reject)\b"
)


class Report(NamedTuple):
    """One result in a header. What the verifier did not state is empty."""

    method: str
    result: str
    domain: str
    policy: str


def results_value(verifier: str, facts: Facts) -> str:
    """The value of a header that reports our own facts, folded with LF."""
    lines = [verifier]
    for method, (domain_property, *_) in DOMAIN_PROPERTIES.items():
        for word in WORDS[method]:
            if (domains := facts.get(f"{method}:{word}")) is None:
                continue
            policy = facts.get("dmarc:policy") if method == "dmarc" else None
            result = f"{method}={word} (p={policy})" if policy in POLICIES else f"{method}={word}"
            plain = [domain for domain in domains.split() if domain.isascii() and DOMAIN.fullmatch(domain)]
            lines += [f"{result} {domain_property}={domain}" for domain in plain] or [result]
    return ";\n\t".join(lines) if len(lines) > 1 else f"{verifier}; none"


def bears_name(value: bytes, verifier: str) -> bool:
    """Whether any reader, however lax, could take a header's value to come from `verifier`."""
    return _lax_name(verifier).match(value) is not None


@cache
def _lax_name(verifier: str) -> re.Pattern[bytes]:
    """Quoting is ignored. Readers differ on where a comment ends, so after one the name counts anywhere."""
    letters = rb'["\\]*+'.join([re.escape(letter).encode() for letter in verifier])
    return re.compile(rb'(?is)[\s"\\]*+(?:\(.*?)?%s\.?(?![\w.-])' % letters)


def verifier_of(value: bytes) -> str:
    """The name, in lower case, of the verifier that a header's value claims to come from."""
    match = VERIFIER.match(value)
    return match["name"].decode(errors="replace").lower() if match else ""


def reports_in(value: bytes) -> Iterator[Report]:
    """The SPF, DKIM and DMARC results in a header's value."""
    match = VERIFIER.match(value)
    for text, comments in _results(match["results"].lower().decode(errors="replace") if match else ""):
        if not (found := METHOD.match(text)) or found[2] not in WORDS[found[1]]:
            continue
        properties = {f"{kind}.{name}": given for kind, name, given in reversed(PROPERTY.findall(text))}
        identity = next((properties[name] for name in DOMAIN_PROPERTIES[found[1]] if name in properties), "")
        domain = identity.rpartition("@")[2]
        policy = POLICY.search(f"{text} {comments}") if found[1] == "dmarc" else None
        yield Report(
            found[1], found[2], domain if DOMAIN.fullmatch(domain) else "", policy[1] if policy else ""
        )


def _results(value: str) -> Iterator[tuple[str, str]]:
    """Each result's text and its comments. Whatever in a quoted string could pass for syntax is blanked."""
    kept: list[str] = []
    comments: list[str] = []
    depth, quoted = 0, False
    for token in TOKEN.findall(f"{value};"):
        if token == '"' and not depth:
            quoted = not quoted
        elif quoted:
            kept.append(re.sub(r"[\s;=]", "_", token))
        elif token == "(":
            depth += 1
        elif token == ")" and depth:
            depth -= 1
            kept.append(" ")
            comments.append(" ")
        elif depth:
            comments.append(token)
        elif token == ";":
            yield BLANKS.sub(" ", "".join(kept)), "".join(comments)
            kept, comments = [], []
        else:
            kept.append(token)
