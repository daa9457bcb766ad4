"""Checking a set-up, and saying how to mend each fault. It sends no mail and starts no daemon."""

from collections.abc import Iterator

from mailfilter.admin.doctor import folders, lookups, network, parts, running, sandbox
from mailfilter.admin.doctor.account import Account
from mailfilter.admin.doctor.finding import Finding
from mailfilter.admin.status import Activity, activity
from mailfilter.config import Config
from mailfilter.daemon.announcement import with_daemons_store


def examine(config: Config) -> Iterator[Finding]:
    account = Account.of(config.state)
    yield from parts.config(config, account)
    registry = yield from parts.plugins(config)
    try:
        daemon = activity(config)
    except PermissionError:  # the state folder's check reports that
        daemon = None
    yield from running.daemon(config, daemon)
    yield from network.ports(config, daemon.health.listen if isinstance(daemon, Activity) else {}, account)
    yield from network.next_hop(config, account)
    yield from folders.state(config, account)
    yield from folders.watched(config, account)
    yield from folders.users(config, account)
    yield from sandbox.grants(config)
    yield from folders.inotify(config)
    if registry:
        yield from lookups.servers(config, registry, account)
        yield from parts.model(config, registry)
    yield from parts.store(with_daemons_store(config))
