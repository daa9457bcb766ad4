"""What all learning work on one host starts from."""

from functools import cached_property

from mailfilter.config import Config
from mailfilter.ensemble.calls import Deadline
from mailfilter.ensemble.live import LiveModel
from mailfilter.learning.harmful import Harmful
from mailfilter.learning.mirror import Mirror
from mailfilter.registry import Registry
from mailfilter.store import files
from mailfilter.store.database import Database


class Node:
    def __init__(self, config: Config, registry: Registry) -> None:
        self.config = config
        self.registry = registry
        self.key = files.node_key(config.state)
        self.database = Database(config)
        self.mirror = Mirror(config.state, self.database, registry)
        self.harmful = Harmful(config.state)
        self.deadline = Deadline(config.plugins.timeout)

    def live(self) -> LiveModel:
        """The model and corrections as the workers have them."""
        self._live.refresh()
        return self._live

    @cached_property
    def _live(self) -> LiveModel:
        return LiveModel(self.config, self.registry)
