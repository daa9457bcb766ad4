"""Checks of the servers that mail is looked up in: the resolvers, the DNS lists and clamd."""

import asyncio
import operator
from collections.abc import Iterator

from mailfilter.admin.doctor.account import Account
from mailfilter.admin.doctor.finding import Finding
from mailfilter.api.envelope import Envelope
from mailfilter.api.errors import cause
from mailfilter.config import Config
from mailfilter.dns.resolver import CachingResolver, resolver_for
from mailfilter.dns.servers import DnsStatus
from mailfilter.mail.message import Message
from mailfilter.pipeline import checks
from mailfilter.registry import Registry, split

LIST_REMEDY = "check the zone's name and the list's terms; most lists refuse public resolvers"
REMEDIES = {
    "client_list": LIST_REMEDY,
    "link_list": LIST_REMEDY,
    "clamav": "start clamd and let {account} use its socket, or change `checks.clamd`",
}
SAMPLE = b"Subject: mailfilter doctor\r\n\r\nA test.\r\n"


def servers(config: Config, registry: Registry, account: Account) -> Iterator[Finding]:
    with asyncio.Runner() as runner:
        dns = runner.run(_resolvers(resolver)) if (resolver := resolver_for(config)) else None
        if dns:
            yield dns
        for part in checks.configured(config):
            remedy = REMEDIES.get(split(part)[0])
            if not remedy or (remedy is LIST_REMEDY and dns and dns.status == "fault"):
                continue
            name = checks.name_of(part).removeprefix("check:")
            try:
                check = checks.build(config, registry, part)
                finding = checks.find(check, Message(SAMPLE), Envelope(), operator.call)
                with account.acting():
                    runner.run(asyncio.wait_for(finding, config.checks.timeout))
            except Exception as error:
                detail = (
                    "no answer within `checks.timeout`" if isinstance(error, TimeoutError) else cause(error)
                )
                yield Finding(name, "fault", detail, remedy.format(account=account.name))
            else:
                yield Finding(name, "ok", "it answers")


async def _resolvers(resolver: CachingResolver) -> Finding:
    status = await resolver.probe()
    if status is DnsStatus.SILENT:
        remedy = "start the resolver, or change `dns.resolvers`; until then no sender is verified"
        return Finding("dns", "fault", f"no answer from {resolver}", remedy)
    if status is DnsStatus.FAILED:
        remedy = "`dns.resolvers` must name recursive resolvers that serve this host"
        return Finding("dns", "warning", f"a name under com could not be looked up by {resolver}", remedy)
    return Finding("dns", "ok", f"an answer came from {resolver}")
