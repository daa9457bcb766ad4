"""The answer to each spamd command that asks for a verdict."""

import re
from collections.abc import Iterator
from functools import partial

from mailfilter.api.envelope import Envelope
from mailfilter.frontends.services import Services
from mailfilter.frontends.spamd.request import Request
from mailfilter.frontends.spool import Spool
from mailfilter.mail.recipients import readable
from mailfilter.policy.decision import Action, Decision, Fate
from mailfilter.policy.stamp import REQUIRED_POINTS, points, summary, symbol

OK = b"SPAMD/1.1 0 EX_OK\r\n"
UNSCANNED = b"SPAMD/1.1 75 EX_TEMPFAIL: the message could not be scanned\r\n"
SPAMC_BLANK_LINE = re.compile(rb"\r\n\r\n|\n\n")  # it knows no other, nor one that starts the message


async def respond(services: Services, request: Request, spool: Spool, peer: str) -> Iterator[bytes]:
    """The response in pieces. Whatever is to be raised is raised before the first."""
    user = request.headers.get(b"user")
    envelope = Envelope("spamd", peer, recipients=(readable(user),) if user else ())
    return await services.run(spool, envelope, Action.TAG, partial(_act, services, request, spool))


async def _act(
    services: Services, request: Request, spool: Spool, decision: Decision
) -> tuple[Fate, str, Iterator[bytes]]:
    if decision.action is Action.DEFER:
        return Fate.DEFERRED, decision.reason, iter([UNSCANNED])
    command = request.command
    is_spam = decision.action is Action.TAG
    body, offset = b"", spool.size
    if command in (b"PROCESS", b"HEADERS"):
        raw = spool.view()
        body, offset = services.stamp(raw, decision)
        if command == b"HEADERS":  # with all that comes before the client's own idea of the body
            blank = SPAMC_BLANK_LINE.search(raw)
            end = blank.end() if blank else raw.find(b"\n", offset, offset + 2) + 1
            body, offset = body + raw[offset:end], len(raw)
    elif command == b"SYMBOLS":
        body = symbol(decision).encode()
    elif command == b"REPORT" or (command == b"REPORT_IFSPAM" and is_spam):
        body = f"mailfilter: {summary(decision)}\n".encode()
    head = OK
    if request.version >= b"1.3" and command != b"CHECK":  # Exim says 1.2, and defers if it gets a length
        head += b"Content-length: %d\r\n" % (len(body) + spool.size - offset)
    head += f"Spam: {is_spam} ; {points(decision):.1f} / {REQUIRED_POINTS}\r\n\r\n".encode()
    return Fate.PASSED, "", spool.chunks(head + body, offset)
