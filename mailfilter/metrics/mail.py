"""Connections, limits and the next hop."""

from mailfilter.metrics.instruments import SECONDS, Counter, Gauge, Histogram

LISTENERS = ("smtp", "milter", "spamd", "rspamd")

CONNECTIONS = Counter("connections", "Connections that were served.", frontend=LISTENERS)
OPEN_CONNECTIONS = Gauge("open_connections", "Connections that are open now.", frontend=LISTENERS)
LIMITS_HIT = Counter(
    "limits_hit",
    "Connections, recipients and messages turned away, by the limit that they met.",
    limit=(
        "peers",
        "connections",
        "connections_per_peer",
        "recipients",
        "message_bytes",
        "header_bytes",
        "spool_bytes",
        "idle_seconds",
        "message_seconds",
    ),
)
SPOOL_BYTES = Gauge("spool_bytes", "Disk held by large messages in transit.").labels()
NEXT_HOP_RESULTS = Counter(
    "next_hop_results",
    "What the next hop answered; `failed` is no usable answer at all.",
    stage=("mail", "rcpt", "data"),
    result=("accepted", "deferred", "refused", "failed"),
)
NEXT_HOP_SECONDS = Histogram(
    "next_hop_seconds", "Time that the next hop took to take a message's content.", SECONDS
).labels()
HISTORY_DROPPED = Counter(
    "history_dropped", "Messages that got no history record, since the disk or the store was in trouble."
).labels()
