"""Where a node keeps its copy of what the store has published."""

from pathlib import Path


def model_file(state: Path) -> Path:
    return state / "published" / "model"


def corrections_file(state: Path) -> Path:
    return state / "published" / "corrections"


def preferences_file(state: Path) -> Path:
    return state / "published" / "preferences"


def listings_file(state: Path) -> Path:
    return state / "published" / "listings"
