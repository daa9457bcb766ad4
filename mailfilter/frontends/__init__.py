"""The protocols that mail reaches us by. Each hands its messages to the same pipeline."""

import asyncio
import logging
import socket
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from mailfilter.api.errors import ConfigError, cause
from mailfilter.config import Config
from mailfilter.config.serving import Address
from mailfilter.delivery import tls
from mailfilter.delivery.nexthop import Hop, open_hop
from mailfilter.frontends.handover import Handover
from mailfilter.frontends.milter.session import MilterSession
from mailfilter.frontends.rspamd.session import RspamdSession
from mailfilter.frontends.services import Services, Submit
from mailfilter.frontends.smtp.channel import quieten_aiosmtpd
from mailfilter.frontends.smtp.session import SmtpSession
from mailfilter.frontends.spamd.session import SpamdSession
from mailfilter.pipeline.stages import Pipeline

log = logging.getLogger(__name__)

EXPIRY_SECONDS = 900


def addresses(config: Config) -> dict[str, Address]:
    """What must be bound, by front end."""
    wanted = {
        "smtp": config.smtp.listen if config.smtp.enabled else None,
        "milter": config.milter.listen,
        "spamd": config.spamd.listen,
        "rspamd": config.rspamd.listen,
    }
    return {name: address for name, address in wanted.items() if address}


def check(config: Config) -> None:
    """Raises ConfigError for what no single section can tell."""
    tls.for_clients(config.smtp)
    tls.for_next_hop(config.smtp)
    if config.smtp.enabled and config.smtp.mode is None and config.policy.rejects():
        raise ConfigError(
            "policy.reject needs smtp.mode: rejecting behind a queue would bounce mail to forged senders"
            " (if you use no SMTP front end, set smtp.enabled = false)"
        )


class Running:
    def __init__(
        self,
        services: Services,
        certificates: tls.Certificates | None,
        hop: Hop,
        servers: list[asyncio.Server],
    ) -> None:
        self._services, self._certificates, self._hop, self._servers = services, certificates, hop, servers
        self._watch = asyncio.create_task(services.connections.watch())
        self._expiry = asyncio.create_task(self._expire())
        self._taking: set[asyncio.Task[Any]] = set()

    def share_connections(self, handover: Handover) -> None:
        """Take those that other workers give up, and give up our own when we drain or are overloaded."""
        loop, services = asyncio.get_running_loop(), self._services
        resumers: dict[str, Callable[[bytes], asyncio.Protocol]] = {
            "milter": partial(MilterSession.resumed, services),
            "smtp": partial(SmtpSession.resumed, services, self._certificates, self._hop),
        }

        def take() -> None:
            if taken := handover.take():
                connection, frontend, state = taken
                session = partial(resumers[frontend], state)
                self._taking.add(task := loop.create_task(loop.connect_accepted_socket(session, connection)))
                task.add_done_callback(self._taking.discard)

        services.connections.handover = handover
        loop.add_reader(handover.fileno(), take)

    async def drain(self) -> None:
        """Stop accepting, let transactions finish, and close each connection once it is idle."""
        for server in self._servers:
            server.close()
        if handover := self._services.connections.handover:
            asyncio.get_running_loop().remove_reader(handover.fileno())
        self._expiry.cancel()
        self._services.connections.draining = True
        await self._watch
        self._hop.close()

    async def _expire(self) -> None:
        while True:
            try:
                await asyncio.to_thread(self._services.quarantine.expire)
            except OSError as error:
                log.error("cannot expire held mail: %s", cause(error))
            await asyncio.sleep(EXPIRY_SECONDS)


async def start(
    config: Config, sockets: Mapping[str, socket.socket], pipeline: Pipeline, submit: Submit, workers: int = 1
) -> Running:
    """Serve the listening `sockets`, named as by `addresses`, as one of `workers` that share the limits."""
    quieten_aiosmtpd()
    services = Services(config, pipeline, submit, workers)
    hop, certificates = open_hop(config), tls.for_clients(config.smtp)
    sessions: dict[str, Callable[[], asyncio.Protocol]] = {
        "smtp": lambda: SmtpSession(services, certificates, hop),
        "milter": lambda: MilterSession(services),
        "spamd": lambda: SpamdSession(services),
        "rspamd": lambda: RspamdSession(services),
    }
    loop = asyncio.get_running_loop()
    servers = [
        await loop.create_server(sessions[name], sock=listener, backlog=socket.SOMAXCONN)
        for name, listener in sockets.items()
    ]
    return Running(services, certificates, hop, servers)
