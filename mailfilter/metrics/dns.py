"""The checks' DNS look-ups."""

from mailfilter.metrics.instruments import SECONDS, Counter, Histogram

DNS_LOOKUPS = Counter(
    "dns_lookups",
    "DNS look-ups by the checks; `skipped` were not made because the resolvers are down.",
    result=("cached", "found", "no-such-name", "failed", "silent", "skipped"),
)
DNS_SECONDS = Histogram("dns_seconds", "Time that a look-up took, if it was not cached.", SECONDS).labels()
