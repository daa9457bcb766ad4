"""Sending a held message on after all."""

from contextlib import closing

from mailfilter.config import Config
from mailfilter.delivery import maildir
from mailfilter.delivery.lines import to_crlf
from mailfilter.delivery.nexthop import open_hop
from mailfilter.delivery.paths import MailPath
from mailfilter.delivery.quarantine import Held
from mailfilter.delivery.reply import Reply
from mailfilter.policy.stamp import as_released


async def release(config: Config, held: Held) -> dict[bytes, Reply]:
    """The next hop's answer for each recipient. The message stays held for those that it did not reach."""
    sender, recipients, content = held.read()
    answers = await _send(config, sender, recipients, as_released(to_crlf(content), held.id))
    if left := [recipient for recipient, reply in answers.items() if not reply.ok]:
        maildir.write(held.path.parent.parent, held.path.name, sender, left, [content])
    if not left or held.path.parent.name != "new":
        held.path.unlink(missing_ok=True)
    return answers


async def _send(config: Config, sender: bytes, recipients: list[bytes], content: bytes) -> dict[bytes, Reply]:
    parameters = b"" if content.isascii() else b" BODY=8BITMIME"
    parameters += b"" if b"".join([sender, *recipients]).isascii() else b" SMTPUTF8"
    with closing(open_hop(config)) as hop, closing(hop.begin()) as delivery:
        reply = await delivery.mail(MailPath(b"FROM:<%s>%s" % (sender, parameters), sender, parameters), {})
        answers = dict.fromkeys(recipients, reply)
        if reply.ok:
            for recipient in answers:
                answers[recipient] = await delivery.rcpt(MailPath(b"TO:<%s>" % recipient, recipient, b""))
        if accepted := [recipient for recipient, reply in answers.items() if reply.ok]:
            answers.update(zip(accepted, await delivery.data([content]), strict=True))
    return answers
