"""DMARC (RFC 9989): the policy for an author's domain, and which other domains can speak for it."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from mailfilter import DnsDownError, DnsError, Resolver, registered_domain
from mailfilter.builtin.checks.tags import read_tags

POLICIES = ("none", "quarantine", "reject")
MOST_LABELS = 7
"""After the domain itself, the walk goes on from a name this long, so that it makes eight queries at most."""
LONGEST_RECORD = 2048
MOST_TEXTS = 100
"""Under one name. A hostile zone could give thousands at every step of the walk."""

Record = Mapping[str, str]


class DmarcPolicy(NamedTuple):
    action: str
    """One of POLICIES."""
    strict: frozenset[str]
    """Those of `spf` and `dkim` that have to pass for the very domain of the author."""


async def policy_for(domain: str, resolver: Resolver) -> DmarcPolicy | None:
    """The policy in force, or None if no record covers `domain`. Raises DnsError."""
    record, tags = await _record(domain, resolver), ["p"]
    if record is None:
        records = await _walk(domain, resolver)
        if not records:
            return None
        record = records.get(_organisation(domain, records)) or records[min(records, key=len)]
        tags = ["np", "sp", "p"] if "np" in record and not await resolver.exists(domain) else ["sp", "p"]
    action = next((record[tag] for tag in tags if tag in record), "none")
    rank = POLICIES.index(action) if action in POLICIES else 0
    # The owner is only trying the policy out. Records written for RFC 7489 say so with `pct=0`.
    if record.get("t") == "y" or record.get("pct") == "0":
        rank = max(rank - 1, 0)
    strict = frozenset([method for method in ("spf", "dkim") if record.get(f"a{method}") == "s"])
    return DmarcPolicy(POLICIES[rank], strict)


def could_align(one: str, other: str) -> bool:
    """Whether two domains may belong to one organisation, as far as can be told without DNS."""
    return one == other or "" != registered_domain(one) == registered_domain(other)


async def same_organisation(one: str, other: str, resolver: Resolver) -> bool:
    """Relaxed alignment. Raises DnsError."""
    if not could_align(one, other):
        return False
    first, second = await _walk(one, resolver), await _walk(other, resolver)
    return _organisation(one, first) == _organisation(other, second)


async def _walk(domain: str, resolver: Resolver) -> dict[str, Record]:
    """The records at `domain` and above it, longest name first (4.10)."""
    labels = domain.split(".")
    parents = [".".join(labels[-count:]) for count in range(min(len(labels) - 1, MOST_LABELS), 0, -1)]
    records = {}
    for name in [domain, *parents]:
        try:
            record = await _record(name, resolver)
        except DnsError as error:
            # Hardly any public suffix has a record, so a fault there must not undo what is known.
            if isinstance(error, DnsDownError) or registered_domain(name):
                raise
            break
        if record is not None:
            records[name] = record
            if record.get("psd") in ("y", "n"):
                break
    return records


def _organisation(domain: str, records: dict[str, Record]) -> str:
    """The Organizational Domain (4.10.2). A public suffix is none, even if its record lacks `psd=y`."""
    top = min(records, key=len, default=domain)
    if top == domain or (records[top].get("psd") != "y" and registered_domain(top)):
        return top
    return ".".join(domain.split(".")[-top.count(".") - 2 :])


async def _record(name: str, resolver: Resolver) -> Record | None:
    texts = await resolver.lookup(f"_dmarc.{name}", "TXT")
    if len(texts) > MOST_TEXTS:
        raise DnsError("too many records")
    records = [text for text in texts if text[:20].replace(" ", "").partition(";")[0].lower() == "v=dmarc1"]
    return _read(records[0][:LONGEST_RECORD]) if len(records) == 1 else None


@lru_cache(maxsize=1024)
def _read(text: str) -> Record:
    """A malformed tag is left out, and the rest still count (4.8)."""
    return {tag: value for each in text.lower().split(";") for tag, value in (read_tags(each) or {}).items()}
