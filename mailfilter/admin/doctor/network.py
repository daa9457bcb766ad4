"""Checks of the ports and the next hop."""

import asyncio
import errno
import os
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from mailfilter.admin.doctor.account import Account
from mailfilter.admin.doctor.finding import Finding
from mailfilter.api.errors import MailfilterError
from mailfilter.config import Config
from mailfilter.config.serving import Address
from mailfilter.daemon import listeners
from mailfilter.delivery.nexthop import probe
from mailfilter.delivery.quarantine import Quarantine

PROBE_SECONDS = 5.0
BIND_REMEDIES = {
    errno.EADDRINUSE: "see who has it with `ss -lpn` (mailfilter.socket may), or change `{key}`",
    errno.EACCES: "let systemd open it (mailfilter.socket), or change `{key}`",
    errno.ENOENT: "create its folder; the systemd unit makes /run/mailfilter when it starts",
}


def ports(config: Config, held: Mapping[str, str], account: Account) -> Iterator[Finding]:
    for name, address in listeners.wanted(config).items():
        if held.get(name) and (held[name] == address or _resolves_to(address, Address(held[name]))):
            yield Finding(f"{name} port", "ok", f"the daemon listens on {held[name]}")
            continue
        try:
            with account.acting(), listeners.bind(address):
                if address.path:
                    os.unlink(address.path)
        except OSError as error:
            remedy = BIND_REMEDIES.get(error.errno or 0, "set `{key}` to an address of this host")
            detail = f"cannot listen on {address}: {listeners.reason(error)}"
            yield Finding(f"{name} port", "fault", detail, remedy.format(key=f"{name}.listen"))
        else:
            yield Finding(f"{name} port", "ok", f"{address} is free")


def _resolves_to(address: Address, bound: Address) -> bool:
    try:
        return address.port in (0, bound.port) and listeners.resolve(address)[1][0] == bound.host
    except OSError:
        return False


def next_hop(config: Config, account: Account) -> Iterator[Finding]:
    if not (config.smtp.enabled or _holds_mail(config)):
        return
    hasty = replace(config, limits=replace(config.limits, next_hop_seconds=PROBE_SECONDS))
    try:
        with asyncio.Runner() as runner, account.acting():
            description = runner.run(probe(hasty))
    except MailfilterError as error:
        remedy = (
            f"let {account.name} write there; under systemd, also add it to ReadWritePaths="
            if config.smtp.next_hop.protocol == "maildir"
            else "start the server that takes the mail back (docs/deployment.md), or change `smtp.next_hop`"
        )
        use = "" if config.smtp.enabled else "held mail could not be released: "
        yield Finding("next hop", "fault", f"{use}{error}", remedy)
    else:
        yield Finding("next hop", "ok", description)


def _holds_mail(config: Config) -> bool:
    """Whether there is or may be mail in the quarantine, which only the next hop can take out."""
    policy = config.policy
    by_score = any(isinstance(level.quarantine, float) for level in policy.levels())
    actions = {rule.action for rule in policy.rules}
    rejects = policy.rejects() or "reject" in actions or config.checks.clamd
    if config.milter.listen and (by_score or "quarantine" in actions or (rejects and policy.rejected_days)):
        return True
    try:
        return bool(Quarantine(config).entries())
    except OSError:  # the state folder's check reports that
        return False
