"""A node's note of what it has copied from the store. Reading it needs neither the store nor the plugins."""

from pathlib import Path
from typing import Self

import msgspec

from mailfilter import disk
from mailfilter.scoring.published import corrections_file, listings_file, model_file, preferences_file


class Installed(msgspec.Struct, frozen=True):
    model: str | None = None
    model_stamp: str | None = None
    corrections: str | None = None
    corrections_stamp: str | None = None
    preferences: str | None = None
    preferences_stamp: str | None = None
    listings: str | None = None
    listings_stamp: str | None = None
    refusal: str | None = None
    """Why the store's live model is not the one installed."""

    @classmethod
    def read(cls, state: Path) -> Self:
        """A file that was lost or altered counts as not installed, so that it is copied again."""
        try:
            noted = msgspec.json.decode(_path(state).read_bytes(), type=cls)
        except (FileNotFoundError, msgspec.DecodeError):
            return cls()
        return msgspec.structs.replace(
            noted,
            model=noted.model if noted.model_stamp == stamp(model_file(state)) else None,
            corrections=noted.corrections
            if noted.corrections_stamp == stamp(corrections_file(state))
            else None,
            preferences=noted.preferences
            if noted.preferences_stamp == stamp(preferences_file(state))
            else None,
            listings=noted.listings if noted.listings_stamp == stamp(listings_file(state)) else None,
        )

    def write(self, state: Path) -> None:
        with disk.replacing(_path(state)) as file:
            file.write(msgspec.json.encode(self))


def stamp(path: Path) -> str | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return f"{status.st_size} {status.st_mtime_ns}"


def _path(state: Path) -> Path:
    return model_file(state).with_name("installed.json")
