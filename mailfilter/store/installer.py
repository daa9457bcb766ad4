"""Copying the store's live model and corrections into the files that this node scans with."""

import logging
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

from mailfilter import disk
from mailfilter.adjust.personal import Preferences
from mailfilter.api.errors import ModelError, cause
from mailfilter.processes.backoff import Backoff
from mailfilter.registry import Registry
from mailfilter.scoring import storage
from mailfilter.scoring.published import corrections_file, listings_file, model_file, preferences_file
from mailfilter.store import corrections, listings, models, moves
from mailfilter.store.database import Database
from mailfilter.store.installed import Installed, stamp

_VERIFY_SECONDS = 5.0
"""How often the copy of the model is read through, since damage need not change its size or time."""

log = logging.getLogger(__name__)


class Installer:
    def __init__(self, state: Path, database: Database, registry: Registry) -> None:
        self._state, self._database, self._registry = state, database, registry
        self._folder = disk.make_folder(model_file(state).parent)
        self._refused: str | None = None
        self._retry = Backoff(first=1, longest=300)
        self._verify_at = 0.0

    def update(self) -> models.Site:
        """Bring the files up to date, if they are not. Returns the state of the store that they follow."""
        with disk.lock(self._folder / "lock", wait=True), self._database.read() as db:
            site = models.read_site(db)
            before = installed = Installed.read(self._state)
            if site.corrections != installed.corrections:
                with disk.replacing(corrections_file(self._state)) as file:
                    file.write(corrections.in_force(db).dumps())
                installed = replace(
                    installed,
                    corrections=site.corrections,
                    corrections_stamp=stamp(corrections_file(self._state)),
                )
            if site.preferences != installed.preferences:
                path = preferences_file(self._state)
                earlier = Preferences.loads(path.read_bytes()) if installed.preferences else Preferences()
                with disk.replacing(path) as file:
                    file.write(moves.in_force(db, earlier).dumps())
                installed = replace(installed, preferences=site.preferences, preferences_stamp=stamp(path))
            if site.listings != installed.listings:
                with disk.replacing(path := listings_file(self._state)) as file:
                    file.write(listings.published(db))
                installed = replace(installed, listings=site.listings, listings_stamp=stamp(path))
            if installed.model and self._copy_is_corrupt():
                log.error("the copy of model %s is corrupt, and is fetched again", installed.model)
                installed = replace(installed, model=None)
            if site.model == installed.model:
                installed = replace(installed, refusal=None)
            elif site.model and (site.model != self._refused or self._retry.over):
                installed = self._install(site, models.data(db, site.model), installed)
            if installed != before:
                installed.write(self._state)
            return site

    def try_out(self, data: bytes) -> None:
        """Raise unless the model can be written and loaded here, so that no bad one reaches the store."""
        with tempfile.NamedTemporaryFile(dir=self._folder, prefix=".", suffix=".part") as file:
            file.write(data)
            file.flush()
            storage.load(Path(file.name), self._registry)

    def _copy_is_corrupt(self) -> bool:
        if time.monotonic() < self._verify_at:
            return False
        self._verify_at = time.monotonic() + _VERIFY_SECONDS
        return not storage.is_intact(model_file(self._state))

    def _install(self, site: models.Site, data: bytes, installed: Installed) -> Installed:
        path, version = model_file(self._state), site.model
        # Any model that loads is better than none, and than one that was rolled back.
        choosy = installed.model and not site.rolled_back
        try:
            with disk.replacing(path) as file:
                file.write(data)
                file.flush()
                model = storage.load(Path(file.name), self._registry, None if choosy else [])
                if choosy and model.digest != self._registry.digest(model.config):
                    raise ModelError("it was trained with other plugins or versions than this node has")
        except ModelError as error:
            refusal = f"model {version} is refused: {cause(error.__cause__ or error)}"
            if version != self._refused:
                log.error("%s; keeping %s", refusal, installed.model or "none")
                self._retry.reset()
            self._refused = version
            self._retry.lengthen()  # the cause may pass, as a want of memory or descriptors does
            return replace(installed, refusal=refusal)
        self._refused = None
        return replace(installed, model=version, model_stamp=stamp(path), refusal=None)
