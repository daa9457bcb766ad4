"""What this node scans with: the files that the learner publishes, kept up as they are replaced."""

import logging
import os
from collections.abc import Callable
from pathlib import Path
from time import monotonic

from mailfilter.adjust.corrections import Corrections
from mailfilter.api.errors import cause
from mailfilter.config import Config
from mailfilter.registry import Registry
from mailfilter.scoring import storage
from mailfilter.scoring.model import Model
from mailfilter.scoring.published import corrections_file, model_file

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
        self._loaders: dict[Path, Callable[[Path], None]] = {
            model_file(config.state): self._load_model,
            corrections_file(config.state): self._load_corrections,
        }
        self._stamps: dict[Path, tuple[int, int, int]] = {}
        self._stale_at = 0.0

    def refresh(self) -> None:
        """Take up a file that was replaced. If it is bad or gone, what was loaded before stays."""
        for path, load in self._loaders.items():
            try:
                status = os.stat(path)
                stamp = status.st_ino, status.st_size, status.st_mtime_ns
                if stamp != self._stamps.get(path):
                    self._stamps[path] = stamp
                    load(path)
            except FileNotFoundError:
                pass
            except Exception as error:
                log.error("cannot load %s: %s", path, cause(error))
        self._stale_at = monotonic() + FRESH_SECONDS

    def refresh_if_stale(self) -> None:
        if monotonic() > self._stale_at:
            self.refresh()

    def _load_model(self, path: Path) -> None:
        self.model = storage.load(path, self.registry)

    def _load_corrections(self, path: Path) -> None:
        self.corrections = Corrections.loads(path.read_bytes())
