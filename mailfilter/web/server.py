"""The console's process. Waitress answers requests in threads, and the main thread scans mail for them."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Callable
from typing import cast

from waitress.server import BaseWSGIServer, create_server

from mailfilter.config import Config
from mailfilter.registry import Registry
from mailfilter.web.app import UPLOAD_BYTES, create_app
from mailfilter.web.context import Console

NICENESS = 5
FINISH_SECONDS = 30

log = logging.getLogger(__name__)


def run(config: Config, registry: Registry, listener: socket.socket, beat: Callable[[], None]) -> None:
    """Serve until SIGTERM, and then let the requests in hand finish, since one may be releasing mail."""
    os.nice(NICENESS)  # when the processor is short, mail comes first
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a request has to wait
    console = Console(config, registry)
    if not console.password.is_set:
        log.warning("the console stays closed until `mailfilter password` is run")
    server = create_server(
        create_app(console),
        sockets=[listener],
        threads=8,
        ident="mailfilter",
        url_prefix=config.web.url.path if config.web.url else "",
        max_request_body_size=UPLOAD_BYTES,
        channel_timeout=30,
        cleanup_interval=5,
        asyncore_use_poll=True,
        clear_untrusted_proxy_headers=False,  # `context.client` decides whom to believe
    )
    threading.Thread(target=console.held.warm, daemon=True).start()
    threading.Thread(target=console.read_ahead.run, daemon=True).start()
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    serving = threading.Thread(target=server.run, daemon=True)
    serving.start()
    while serving.is_alive() and not stop.is_set():
        beat()
        console.main_thread.work(seconds=0.2)
    cast(BaseWSGIServer, server).accepting = False  # new clients wait in the backlog for the next console
    server.task_dispatcher.shutdown(timeout=FINISH_SECONDS)
