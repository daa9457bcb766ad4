"""Options that commands share."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from mailfilter.config import Config, load_config

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@dataclass(frozen=True)
class Settings:
    """Where the config comes from, so that it can be read again."""

    path: Path | None
    overrides: dict[str, Any]

    def load(self, overrides: dict[str, Any] | None = None) -> Config:
        return load_config(self.path, self.overrides | (overrides or {}))


def with_settings(function: Callable[..., None]) -> Callable[..., None]:
    """Add `--config` and `--state`, and pass them to the command as its first argument."""

    @click.option("--config", type=Path, envvar="MAILFILTER_CONFIG", metavar="FILE", help="The TOML config.")
    @click.option(
        "--state", type=Path, envvar="MAILFILTER_STATE", metavar="DIR", help="Holds examples and models."
    )
    @functools.wraps(function)
    def wrapper(config: Path | None, state: Path | None, **arguments: Any) -> None:
        function(Settings(config, {"state": state and state.absolute()}), **arguments)

    return wrapper
