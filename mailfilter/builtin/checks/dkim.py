"""Verifying DKIM signatures (RFC 6376)."""

import re
from base64 import b64decode

from mailfilter import DnsDownError, DnsError, Resolver
from mailfilter.builtin.checks.canonical import Canonical, TooLargeError
from mailfilter.builtin.checks.keys import first_key
from mailfilter.builtin.checks.tags import items, read_tags

MOST_READ, MOST_VERIFIED = 20, 5
LONGEST_SIGNATURE = 8192
NAME = re.compile(r"[a-z0-9_.-]{1,253}")
FORMS = re.compile(r"(simple|relaxed)(?:/(simple|relaxed))?")
SIGNATURE_DATA = re.compile(rb"([:;]\s*+b\s*+=)[^;]*")
SHOWN_ONCE = (b"from", b"sender", b"reply-to", b"to", b"cc", b"subject", b"date", b"content-type")
"""If one of these is added above the signed one, the signature holds and yet the reader sees the new one."""


class Signature:
    """One `DKIM-Signature` field. `domain` is empty if it names none."""

    def __init__(self, field: bytes) -> None:
        self._field = field
        value = field.partition(b":")[2] if len(field) <= LONGEST_SIGNATURE else b""
        self._tags = read_tags(value.decode("latin-1")) or {}
        domain = self._tags.get("d", "").lower()
        self.domain = domain if NAME.fullmatch(domain) else ""

    async def result(self, message: Canonical, resolver: Resolver, now: float) -> str:
        """RFC 8601's word. Raises DnsDownError."""
        try:
            return await self._verify(message, resolver, now)
        except DnsDownError:
            raise
        except (DnsError, TooLargeError):
            return "temperror"
        except (KeyError, ValueError):  # a tag is missing or malformed
            return "permerror"

    async def _verify(self, message: Canonical, resolver: Resolver, now: float) -> str:
        tags = self._tags
        algorithm, selector = tags["a"].lower(), tags["s"].lower()
        names = [name.encode("latin-1") for name in items(tags["h"])]
        forms = FORMS.fullmatch(tags.get("c", "simple").lower())
        signer = tags.get("i", self.domain).lower().rpartition("@")[2]
        data, body_digest = b64decode(tags["b"]), b64decode(tags["bh"])
        if not (tags["v"] == "1" and self.domain and NAME.fullmatch(selector) and forms and b"from" in names):
            return "permerror"
        if not f".{signer}".endswith(f".{self.domain}") or "dns/txt" not in items(tags.get("q", "dns/txt")):
            return "permerror"
        if algorithm == "rsa-sha1":  # RFC 8301
            return "policy"
        if "x" in tags and int(tags["x"]) < now:
            return "fail"
        key = first_key(await resolver.lookup(f"{selector}._domainkey.{self.domain}", "TXT"), algorithm)
        if not key or (signer != self.domain and not key.covers_subdomains):
            return "permerror"
        # The header comes first, so that only a holder of the key can have us hash a large body.
        unsigned = b"".join(SIGNATURE_DATA.split(self._field, maxsplit=1))
        if not key.signed(message.header(names, unsigned, forms[1] == "relaxed"), data):
            return "fail"
        body = message.body_hash(forms[2] == "relaxed")
        if int(tags.get("l", body.length)) < body.length:  # anybody can have written the rest
            return "policy"
        if body.digest != body_digest:
            return "fail"
        added = any(0 < names.count(name) < len(message.fields.get(name, ())) for name in SHOWN_ONCE)
        return "policy" if added or key.is_weak else "pass"


def signatures(message: Canonical, author_domain: str) -> list[Signature]:
    """Those that are verified. The author's own come first, since DMARC rests on them."""
    fields = dict.fromkeys(message.fields.get(b"dkim-signature", [])[:MOST_READ])
    found = [Signature(field) for field in fields]
    found.sort(key=lambda signature: not f".{author_domain}".endswith(f".{signature.domain}"))
    return found[:MOST_VERIFIED]
