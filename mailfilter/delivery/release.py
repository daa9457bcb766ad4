"""Sending a held message on after all."""

from collections.abc import Collection
from contextlib import closing

from mailfilter.config import Config
from mailfilter.delivery import maildir
from mailfilter.delivery.lines import to_crlf
from mailfilter.delivery.nexthop import open_hop
from mailfilter.delivery.paths import MailPath
from mailfilter.delivery.quarantine import Held
from mailfilter.delivery.reply import Reply
from mailfilter.policy.stamp import as_released


async def release(config: Config, held: Held, only: Collection[bytes] | None = None) -> dict[bytes, Reply]:
    """The next hop's answer for each recipient, or for `only` some. The message stays held for the rest.

    The caller holds the message's lock.
    """
    origin, content = held.read()
    chosen = [each for each in origin.recipients if only is None or each in only]
    if not chosen:  # they were released while this call waited for the lock
        return {}
    answers = await send(config, origin._replace(recipients=chosen), as_released(to_crlf(content), held.id))
    if left := [each for each in origin.recipients if not (each in answers and answers[each].ok)]:
        maildir.write(held.path.parent.parent, held.path.name, origin._replace(recipients=left), [content])
    if not left or held.path.parent.name != "new":
        held.path.unlink(missing_ok=True)
    return answers


async def send(config: Config, origin: maildir.Origin, content: bytes) -> dict[bytes, Reply]:
    """Hand one message, with CRLF line ends, to the next hop. Returns its answer for each recipient."""
    sender, recipients, client = origin
    parameters = b"" if content.isascii() else b" BODY=8BITMIME"
    parameters += b"" if b"".join([sender, *recipients]).isascii() else b" SMTPUTF8"
    with closing(open_hop(config)) as hop, closing(hop.begin()) as delivery:
        reply = await delivery.mail(
            MailPath(b"FROM:<%s>%s" % (sender, parameters), sender, parameters), client
        )
        answers = dict.fromkeys(recipients, reply)
        if reply.ok:
            for recipient in answers:
                answers[recipient] = await delivery.rcpt(MailPath(b"TO:<%s>" % recipient, recipient, b""))
        if accepted := [recipient for recipient, reply in answers.items() if reply.ok]:
            answers.update(zip(accepted, await delivery.data([content]), strict=True))
    return answers
