"""What all learning work on one host starts from."""

from functools import cached_property

from mailfilter.adjust.snapshots import Snapshots
from mailfilter.config import Config
from mailfilter.processes import attempts
from mailfilter.registry import Registry
from mailfilter.scoring.calls import Call
from mailfilter.store import files
from mailfilter.store.database import Database
from mailfilter.store.installer import Installer


class Node:
    def __init__(self, config: Config, registry: Registry) -> None:
        self.config = config
        self.registry = registry
        self.key = files.node_key(config.state)
        self.database = Database(config)
        self.installer = Installer(config.state, self.database, registry)
        attempts.begin(config)
        self.deadline: Call = attempts.attempt
        self.parsed: set[str] | None = None
        """If it is a set, it collects the identities of the messages that are taken in and parse well."""

    def live(self) -> Snapshots:
        """The model and corrections as the workers have them."""
        self._live.refresh()
        return self._live

    @cached_property
    def _live(self) -> Snapshots:
        return Snapshots(self.config, self.registry)
