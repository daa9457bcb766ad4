"""What the built-in checks find, and their DNS look-ups."""

from mailfilter.metrics.instruments import SECONDS, Counter, Histogram

_RESULTS = ("pass", "fail", "none", "temperror", "permerror")
COUNTED_FACTS = frozenset(
    [
        *(f"{method}:{result}" for method in ("spf", "dkim", "dmarc") for result in _RESULTS),
        *("spf:softfail", "spf:neutral", "dkim:policy"),
        *("listed:client", "listed:link", "virus", "clamav:too-large"),
    ]
)

FACTS = Counter("facts", "Messages in which our own checks found a fact.", fact=sorted(COUNTED_FACTS))
DNS_LOOKUPS = Counter(
    "dns_lookups",
    "DNS look-ups by the checks; `skipped` were not made because the resolvers are down.",
    result=("cached", "found", "no-such-name", "failed", "silent", "skipped"),
)
DNS_SECONDS = Histogram("dns_seconds", "Time that a look-up took, if it was not cached.", SECONDS).labels()
