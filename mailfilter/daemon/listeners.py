"""The listening sockets. The supervisor holds them, so they stay open while workers come and go."""

import errno
import os
import socket
import stat
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from mailfilter import frontends
from mailfilter.api.errors import ConfigError, MailfilterError
from mailfilter.config import Config
from mailfilter.config.serving import Address
from mailfilter.frontends.handover import Handover

BACKLOG = 4096
SOCKET_NAMES = ("milter", "spamd", "rspamd", "web", "metrics")
UNIX_UMASK = 0o117  # for our user and group


def wanted(config: Config) -> dict[str, Address]:
    """What to listen on, by the name of its config section."""
    web = {"web": config.web.listen} if config.web.listen else {}
    return {**frontends.addresses(config), **web, "metrics": config.metrics.listen}


def resolve(address: Address) -> tuple[socket.AddressFamily, tuple[Any, ...]]:
    family, *_, where = socket.getaddrinfo(address.host, address.port, type=socket.SOCK_STREAM)[0]
    return family, where


def bind(address: Address) -> socket.socket:
    if not address.path:
        family, where = resolve(address)
        both = family == socket.AF_INET6 and socket.has_dualstack_ipv6()
        return socket.create_server(where, family=family, backlog=BACKLOG, dualstack_ipv6=both)
    _remove_if_stale(address.path)
    umask = os.umask(UNIX_UMASK)
    try:
        return socket.create_server(address.path, family=socket.AF_UNIX, backlog=BACKLOG)
    finally:
        os.umask(umask)


def _remove_if_stale(path: str) -> None:
    with suppress(FileNotFoundError), socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        if stat.S_ISSOCK(os.stat(path).st_mode) and probe.connect_ex(path) == errno.ECONNREFUSED:
            os.unlink(path)


def reason(error: OSError) -> str:
    """Why `bind` failed, without the address that `create_server` appends."""
    from_kernel = error.errno and not isinstance(error, socket.gaierror)
    return os.strerror(error.errno or 0) if from_kernel else error.strerror or str(error)


def address_of(listener: socket.socket) -> Address:
    name = listener.getsockname()
    if listener.family == socket.AF_UNIX:
        return Address(f"unix:{os.fsdecode(name)}")
    return Address(f"[{name[0]}]:{name[1]}" if listener.family == socket.AF_INET6 else f"{name[0]}:{name[1]}")


class Listeners:
    def __init__(self) -> None:
        self._bound: dict[tuple[str, Address], socket.socket] = {}
        self._activated: dict[str, socket.socket] = {}
        self.handover = Handover()

    def adopt(self, config: Config, activated: list[tuple[str, socket.socket]]) -> None:
        """Give each of systemd's sockets to the listener with its address, else its name, else to SMTP."""
        addresses = wanted(config)
        names = {address: name for name, address in addresses.items()}
        for label, listener in activated:
            address = address_of(listener)
            name = names.get(address) or (label if label in SOCKET_NAMES else "smtp")
            if name not in addresses or name in self._activated:
                raise ConfigError(f"systemd passed a socket on {address}, and no `listen` is left for it")
            listener.setblocking(False)
            self._activated[name] = listener

    def open(self, config: Config) -> dict[str, socket.socket]:
        """The sockets for `config`. Those that are open already are used again."""
        return {name: self._activated.get(name) or self._own(name, at) for name, at in wanted(config).items()}

    def _own(self, name: str, address: Address) -> socket.socket:
        if (name, address) not in self._bound:
            try:
                self._bound[name, address] = bind(address)
            except OSError as error:
                raise MailfilterError(
                    f"cannot listen on {address}: {reason(error)} - at `{name}.listen`"
                ) from error
            self._bound[name, address].setblocking(False)
        return self._bound[name, address]

    def close_all_but(self, kept: Mapping[str, socket.socket]) -> None:
        """Close this process's hold on every other socket."""
        for listener in (*self._bound.values(), *self._activated.values()):
            if listener not in kept.values():
                listener.close()
        self._bound = {key: each for key, each in self._bound.items() if each.fileno() >= 0}
        self._activated = {key: each for key, each in self._activated.items() if each.fileno() >= 0}
