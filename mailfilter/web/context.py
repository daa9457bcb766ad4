"""What the pages share: the site that they show, who is asking, and the log of what was done."""

import logging
from typing import cast

from flask import current_app, g, request
from werkzeug.local import LocalProxy

from mailfilter.adjust.parties import ip_address
from mailfilter.admin.held_index import HeldIndex
from mailfilter.admin.password import Password, Sessions
from mailfilter.config import Config
from mailfilter.daemon import log
from mailfilter.registry import Registry
from mailfilter.store.node import Node
from mailfilter.web.attempts import Attempts
from mailfilter.web.main_thread import MainThread
from mailfilter.web.read_ahead import ReadAhead


class Console:
    """What lasts from one request to the next. Several threads use it at once."""

    def __init__(self, config: Config, registry: Registry) -> None:
        self.config, self.node, self.main_thread = config, Node(config, registry), MainThread()
        self.password, self.sessions, self.attempts = Password(config), Sessions(config), Attempts()
        self.held = HeldIndex(config, logging.getLogger(__name__).warning)
        self.read_ahead = ReadAhead(self.node.database)


site = cast(Console, LocalProxy(lambda: current_app.extensions["mailfilter"]))


def client() -> str:
    """The browser's IP address. Only a listed proxy may name it, and only in the entry that it added."""
    peer = ip_address(request.remote_addr) or ip_address("127.0.0.1")  # a Unix socket has no address
    if peer and any(peer in proxy.network for proxy in site.config.web.proxies):
        peer = ip_address(request.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip()) or peer
    return str(peer)


def log_action(action: str, **details: object) -> None:
    """Write who did what, whatever the log's level. `g.who` is set by a session or by a user's link."""
    log.write("info", "console", {"action": action, "by": g.get("who"), "client": client(), **details})
