"""What commands learn from the state folder about its daemon: whether it runs, its store and its next hop."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from mailfilter import disk
from mailfilter.api.errors import ConfigError
from mailfilter.config import Config, load_config
from mailfilter.config.serving import Address, NextHop

_PASSWORDS = re.compile(r"(://[^:/]*):.*(?=@)|(?<=[?&])\w*password=[^&]*&?")


class Announcement(msgspec.Struct, frozen=True):
    metrics: str = ""
    store: str | None = None
    """The URL without its password, which stays in the config file or on the daemon's command line."""
    config_file: str | None = None
    pid: int = 0
    next_hop: str | None = None
    next_hop_tls: str = "none"
    next_hop_ca: str | None = None


@contextmanager
def announced(config: Config, config_file: Path | None, metrics: Address) -> Iterator[None]:
    """The supervisor runs inside this. A full disk does not keep it from running."""
    smtp, hop = config.smtp, config.smtp.next_hop
    announcement = Announcement(
        metrics=str(metrics),
        store=config.store.url and _without_password(config.store.url),
        config_file=str(config_file.absolute()) if config_file else None,
        pid=os.getpid(),
        next_hop=f"maildir:{hop.folder}" if hop.protocol == "maildir" else str(hop),
        next_hop_tls=smtp.next_hop_tls,
        next_hop_ca=str(smtp.next_hop_ca) if smtp.next_hop_ca else None,
    )
    with suppress(OSError), disk.replacing(config.state / "daemon.json") as file:
        file.write(json.dumps(msgspec.structs.asdict(announcement)).encode())
    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(disk.lock(_lock(config), wait=True, shared=True))
        yield


def last_announcement(config: Config) -> Announcement:
    try:
        # Unlike msgspec, the standard library's JSON carries file names that are not UTF-8.
        return Announcement(**json.loads((config.state / "daemon.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return Announcement()


def daemon_runs(config: Config) -> bool:
    if not _lock(config).exists():
        return False
    # Askers take turns, or one would take another's hold on the lock for the daemon's.
    with disk.lock(config.state / "asking.lock", wait=True), disk.lock(_lock(config), wait=False) as free:
        return not free


def with_daemons_store(config: Config) -> Config:
    """If `config` names no store, give it the one that the state folder's daemon last ran with."""
    last = last_announcement(config)
    if config.store.url or not last.store:
        return config
    url = next((each for each in _given_to(last) if _without_password(each) == last.store), last.store)
    return replace(config, store=replace(config.store, url=url))


def with_daemons_next_hop(config: Config) -> Config:
    """Give `config` the next hop that the state folder's daemon last ran with, if one ever ran."""
    last = last_announcement(config)
    if not last.next_hop:
        return config
    authority = Path(last.next_hop_ca) if last.next_hop_ca else None
    hop = {"next_hop": NextHop(last.next_hop), "next_hop_tls": last.next_hop_tls, "next_hop_ca": authority}
    # The command listens nowhere, so its own `listen` cannot make a loop with this next hop.
    return replace(config, smtp=replace(config.smtp, enabled=False, **hop))


def _given_to(daemon: Announcement) -> Iterator[str]:
    """Whatever may be the store's URL with its password."""
    with suppress(OSError):
        for argument in Path(f"/proc/{daemon.pid}/cmdline").read_bytes().split(b"\0"):
            yield os.fsdecode(argument).removeprefix("--store=")
    with suppress(ConfigError):
        yield load_config(Path(daemon.config_file) if daemon.config_file else None).store.url or ""


def _without_password(url: str) -> str:
    return _PASSWORDS.sub(r"\1", url)


def _lock(config: Config) -> Path:
    return config.state / "learner.lock"  # under this name, commands also see a daemon of release 0.1.0
