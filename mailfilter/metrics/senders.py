"""Senders, rules and outbound mail."""

from mailfilter.api.verdict import Verdict
from mailfilter.metrics.instruments import Counter

_CONDEMNING = "dmarc-fail", "forged-own-domain", "impersonation", "disguised-program"
"""These series start at zero, for the alerts. The others start when they are first counted."""

ADJUSTMENTS = Counter("adjustments", "Messages that each adjustment was made to.", name=_CONDEMNING)
RULE_MATCHES = Counter("rule_matches", "Messages that each rule decided.", rule=())
OUTBOUND = Counter(
    "outbound_messages", "Our own users' messages, by what they were judged to be.", verdict=Verdict
)
COMPROMISED = Counter(
    "compromised_messages",
    "Outbound messages from an account that is at an hourly limit.",
    excess=("spam", "burst"),
)
