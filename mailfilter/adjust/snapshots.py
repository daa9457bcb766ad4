"""The model and corrections that this node scans with, kept up with their files."""

import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from mailfilter.adjust.corrections import Corrections
from mailfilter.api.errors import cause
from mailfilter.config import Config
from mailfilter.mail.message import Message
from mailfilter.registry import Registry
from mailfilter.scoring import storage
from mailfilter.scoring.calls import Call, direct
from mailfilter.scoring.model import Model
from mailfilter.scoring.published import corrections_file, model_file
from mailfilter.scoring.result import Result

log = logging.getLogger(__name__)


class Snapshots:
    def __init__(self, config: Config, registry: Registry) -> None:
        self.model: Model | None = None
        self.corrections = Corrections()
        self._registry = registry
        self._agreeing_users = config.learning.agreeing_users
        self._loaders: dict[Path, Callable[[Path], None]] = {
            model_file(config.state): self._load_model,
            corrections_file(config.state): self._load_corrections,
        }
        self._stamps: dict[Path, tuple[int, int, int]] = {}
        self.refresh()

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

    def scan(self, message: Message, recipients: Sequence[str] = (), call: Call = direct) -> Result:
        """The vote, and the correction that overrules it if there is one."""
        if self.model is None:
            return Result.unscanned("no-model")
        result = self.model.score(message, call)
        label = self.corrections.label(message, recipients, self._agreeing_users)
        return result if label is None else msgspec.structs.replace(result, correction=label)

    def _load_model(self, path: Path) -> None:
        self.model = storage.load(path, self._registry)

    def _load_corrections(self, path: Path) -> None:
        self.corrections = Corrections.loads(path.read_bytes())
