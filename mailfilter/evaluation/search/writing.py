"""A config as a TOML file."""

import os
from pathlib import Path
from typing import Any

import msgspec
import tomli_w

from mailfilter.config import Config


def write_config(config: Config, path: Path) -> None:
    """The ensemble in full, and whatever else differs from the defaults. Paths are absolute."""
    table, defaults = (msgspec.to_builtins(each, enc_hook=str) for each in (config, Config()))
    table = _changes(table, defaults | {"ensemble": {}})
    mode = 0o600 if config.store.url else 0o666  # the URL may hold a password
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(b"# Written by `mailfilter tune`.\n\n" + tomli_w.dumps(table).encode())


def _changes(table: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _changes(value, defaults.get(key) or {}) if isinstance(value, dict) else value
        for key, value in table.items()
        if value is not None and value != defaults.get(key)
    }
