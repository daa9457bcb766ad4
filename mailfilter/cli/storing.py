"""What the commands that use the store share."""

import functools
import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from mailfilter.cli.options import Settings, with_settings
from mailfilter.cli.surviving import survive
from mailfilter.cli.terminal import warn
from mailfilter.config import Config
from mailfilter.daemon.announcement import with_daemons_store

if TYPE_CHECKING:
    from mailfilter.store.node import Node


def with_store(function: Callable[..., None]) -> Callable[..., None]:
    """Add `--config`, `--state` and `--store`, and pass the config to the command as its first argument."""

    @with_settings
    @click.option("--store", metavar="URL", help="The examples' database.  [default: the daemon's]")
    @functools.wraps(function)
    def wrapper(settings: Settings, store: str | None, **arguments: Any) -> None:
        config = with_daemons_store(settings.load({"store.url": store}))
        survive(config, lambda: function(config, **arguments))

    return wrapper


def open_node(config: Config) -> "Node":
    """Open the store with this node's files up to date, and with all that was submitted recorded."""
    from mailfilter.labels.intake import Intake
    from mailfilter.registry import Registry
    from mailfilter.store.node import Node

    logging.getLogger("mailfilter").addHandler(_WARNINGS)
    node = Node(config, Registry.load(config.plugins))
    node.installer.update()
    for _ in Intake(node).drain_queue():
        pass
    return node


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage())


_WARNINGS = _Warnings(logging.WARNING)
