"""The duties of the first server that mail reaches: no relaying and no loops."""

import re
from mmap import mmap

from mailfilter.config.serving import SmtpConfig
from mailfilter.delivery.paths import MailPath
from mailfilter.delivery.reply import Reply
from mailfilter.mail.fields import field_pattern, header_end

MOST_HOPS = 50  # as in Postfix
RECEIVED = field_pattern("received")
RELAY_DENIED = Reply.of("554 5.7.1 Relay access denied")
LOOP = Reply.of("554 5.4.6 Too many hops: the message is looping")
# The next hop may trust us, and would then route `a%elsewhere@here` and its like to elsewhere.
ROUTING = re.compile(rb"[@%!]")
PARAMETERS = re.compile(rb"(?:[ \t]+[A-Za-z0-9-]+(?:=\S+)?)*")


def is_ours(recipient: MailPath, config: SmtpConfig) -> bool:
    if not PARAMETERS.fullmatch(recipient.parameters):  # a lenient next hop might find an address in them
        return False
    local, at, domain = recipient.address.lower().removesuffix(b".").rpartition(b"@")
    if not at:
        return domain == b"postmaster"  # RFC 5321, 4.1.1.3
    ours = (name.lower().encode() for name in config.domains)
    return domain in ours and not ROUTING.search(local)


def is_looping(raw: bytes | mmap, limit: int) -> bool:
    return len(RECEIVED.findall(raw[: header_end(raw, limit)])) >= MOST_HOPS
