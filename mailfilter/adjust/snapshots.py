"""What this node scans with: the files that the learner publishes, kept up as they are replaced."""

import logging
import os
from collections.abc import Callable
from pathlib import Path
from time import monotonic

from mailfilter.adjust.corrections import Corrections
from mailfilter.adjust.listings import Listings
from mailfilter.adjust.personal import Preferences
from mailfilter.adjust.senders.known import Known, senders_file
from mailfilter.adjust.senders.ourselves import Ourselves
from mailfilter.api.errors import ModelError, cause
from mailfilter.config import Config
from mailfilter.processes import troubles
from mailfilter.processes.backoff import Backoff
from mailfilter.registry import Registry
from mailfilter.scoring import storage
from mailfilter.scoring.model import Model
from mailfilter.scoring.published import corrections_file, listings_file, model_file, preferences_file

log = logging.getLogger(__name__)

FRESH_SECONDS = 0.02
"""No message is scanned with a file that was replaced longer ago than this."""


class Snapshots:
    """It is empty until the first `refresh`, so an evaluation can fill one in by hand."""

    def __init__(self, config: Config, registry: Registry) -> None:
        self.config = config
        self.registry = registry
        self.model: Model | None = None
        self.corrections = Corrections()
        self.preferences = Preferences()
        self.ourselves = Ourselves(config)
        self.known = Known()
        self.listings = Listings()
        self._loaders: dict[Path, Callable[[Path], None]] = {
            model_file(config.state): self._load_model,
            listings_file(config.state): self.listings.load,
            corrections_file(config.state): self._load_corrections,
            senders_file(config.state): self._load_known,
            preferences_file(config.state): self._load_preferences,
        }
        self._stamps: dict[Path, tuple[int, int, int]] = {}
        self._retries: dict[Path, Backoff] = {}
        self._stale_at = 0.0

    def refresh(self) -> None:
        """Take up a file that was replaced. If it is bad or gone, what was loaded before stays."""
        for path in self._loaders:
            try:
                status = os.stat(path)
                stamp = status.st_ino, status.st_size, status.st_mtime_ns
            except FileNotFoundError:
                continue
            except OSError:  # loading it will name the cause
                stamp = 0, 0, 0
            if stamp != self._stamps.get(path):
                self._stamps[path] = stamp
                self._retries.pop(path, None)
                self._load(path)
            elif self._retries and path in self._retries and self._retries[path].over:
                self._load(path)
        self._stale_at = monotonic() + FRESH_SECONDS

    def refresh_if_stale(self) -> None:
        if monotonic() > self._stale_at:
            self.refresh()

    @property
    def runs_plugins(self) -> bool:
        """Whether scoring with the loaded model runs any code but our own."""
        return self.model is not None and self.registry.needs_plugins(self.model.config)

    def rebuild_model(self) -> None:
        """Load the model again, which calls each part's factory again."""
        self._stamps.pop(model_file(self.config.state), None)
        self.refresh()

    def _load(self, path: Path) -> None:
        """A failure is tried again, since its cause may pass, as a want of memory or descriptors does."""
        troubles.clear(path.name)
        try:
            self._loaders[path](path)
        except Exception as error:
            why = cause(error) if isinstance(error, ModelError) else f"cannot load {path}: {cause(error)}"
            troubles.report(path.name, why)
            if path not in self._retries:
                log.error("%s", why)
            self._retries.setdefault(path, Backoff(first=0.1, longest=10)).lengthen()
        else:
            self._retries.pop(path, None)

    def _load_model(self, path: Path) -> None:
        missing: list[str] = []
        try:
            self.model = storage.load(path, self.registry, missing)
        except ModelError:
            if not (missing and self.registry.former):
                raise
            self.model = storage.load(path, self.registry.former)
        if missing:
            sentence = f"it has lost a part, and needs a new training: {missing[0]}"
            log.warning("model %s: %s", self.model.version, sentence)
            troubles.report(path.name, sentence)

    def _load_known(self, path: Path) -> None:
        self.known = Known(path)

    def _load_corrections(self, path: Path) -> None:
        self.corrections = Corrections.loads(path.read_bytes())

    def _load_preferences(self, path: Path) -> None:
        self.preferences = Preferences.loads(path.read_bytes())
