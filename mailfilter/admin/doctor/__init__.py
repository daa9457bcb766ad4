"""Checking a set-up, and saying how to mend each fault. It sends no mail and starts no daemon."""

from collections.abc import Iterator, Mapping

from mailfilter.admin.doctor import folders, network, parts
from mailfilter.admin.doctor.account import Account
from mailfilter.admin.doctor.finding import Finding
from mailfilter.config import Config


def examine(config: Config, held: Mapping[str, str]) -> Iterator[Finding]:
    """`held` has the addresses of the daemon that runs on this state folder, if one does."""
    account = Account.of(config.state)
    yield from parts.config(config, account)
    registry = yield from parts.plugins(config)
    yield from network.ports(config, held, account)
    yield from network.next_hop(config, account)
    yield from folders.state(config, account)
    yield from folders.watched(config, account)
    yield from folders.users(config, account)
    yield from folders.inotify(config)
    if registry:
        yield from parts.model(config, registry)
    yield from parts.store(config)
