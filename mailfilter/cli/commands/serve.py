"""`mailfilter serve`"""

import socket
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from mailfilter.cli.options import Settings, with_settings
from mailfilter.config import Config
from mailfilter.web import require_extra

if TYPE_CHECKING:
    from mailfilter.registry import Registry

KEYS = {
    "listen": "smtp.listen",
    "next_hop": "smtp.next_hop",
    "metrics": "metrics.listen",
    "milter": "milter.listen",
    "spamd": "spamd.listen",
    "web": "web.listen",
    "rspamd": "rspamd.listen",
    "workers": "daemon.workers",
    "store": "store.url",
}
OPTIONS = (
    click.option("--listen", metavar="H:P", help="Take SMTP and LMTP here.  [default: 127.0.0.1:10025]"),
    click.option(
        "--next-hop",
        metavar="URL",
        help="smtp://H:P, lmtp://H:P or maildir:DIR.  [default: smtp://127.0.0.1:10026]",
    ),
    click.option("--metrics", metavar="H:P", help="Serve /metrics and /healthz.  [default: 127.0.0.1:10027]"),
    click.option("--milter", metavar="H:P", help="Also speak milter."),
    click.option("--spamd", metavar="H:P", help="Also speak the spamd protocol."),
    click.option("--web", metavar="H:P", help="Also serve the console."),
    click.option("--rspamd", metavar="H:P", help="Also speak Rspamd's protocol."),
    click.option("--workers", type=int, metavar="N", help="Processes.  [default: one per core, 2 to 4]"),
    click.option("--store", metavar="URL", help="The examples' database.  [default: SQLite in the state]"),
)


def serving_options(function: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(OPTIONS):
        function = option(function)
    return function


def overrides(flags: dict[str, Any]) -> dict[str, Any]:
    return {KEYS[name]: value for name, value in flags.items() if value is not None}


@click.command("serve")
@serving_options
@with_settings
def command(settings: Settings, **flags: Any) -> None:
    """Run the daemon. SIGHUP reloads it; SIGTERM lets open transactions finish."""
    from mailfilter.daemon.supervisor import Supervisor

    def load() -> Config:
        config = settings.load(overrides(flags))
        if config.web.listen:
            require_extra("the console")
        return config

    Supervisor(load, settings.path, servers={"web": _console}).run()


def _console(config: Config, registry: "Registry", listener: socket.socket, beat: Callable[[], None]) -> None:
    from mailfilter.web import server  # only the console's own process pays for this

    server.run(config, registry, listener, beat)
