"""Reading and validating the TOML config. Each module here defines some of its sections."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import field

from mailfilter.api.errors import ConfigError
from mailfilter.config.checks import ChecksConfig, DnsConfig
from mailfilter.config.daemon import DaemonConfig, MetricsConfig
from mailfilter.config.ensemble import EnsembleConfig, PluginsConfig
from mailfilter.config.history import HistoryConfig
from mailfilter.config.learning import LearningConfig, StoreConfig
from mailfilter.config.policy import PolicyConfig
from mailfilter.config.section import Section
from mailfilter.config.serving import (
    Address,
    LimitsConfig,
    MilterConfig,
    NextHop,
    RspamdConfig,
    SmtpConfig,
    SpamdConfig,
)
from mailfilter.config.web import DigestConfig, WebConfig

SYSTEM_CONFIG = Path("/etc/mailfilter/mailfilter.toml")
SYSTEM_STATE = Path("/var/lib/mailfilter")


def default_state() -> Path:
    """The service's state where it is installed, so that no command quietly starts a second store."""
    home = os.environ.get("XDG_STATE_HOME")
    if not home and os.path.isdir(SYSTEM_STATE):
        return SYSTEM_STATE
    return Path(home or Path.home() / ".local/state") / "mailfilter"


class Config(Section, frozen=True):
    state: Path = field(default_factory=default_state)
    daemon: DaemonConfig = field(default_factory=DaemonConfig)
    smtp: SmtpConfig = field(default_factory=SmtpConfig)
    milter: MilterConfig = field(default_factory=MilterConfig)
    spamd: SpamdConfig = field(default_factory=SpamdConfig)
    rspamd: RspamdConfig = field(default_factory=RspamdConfig)
    limits: LimitsConfig = field(default_factory=LimitsConfig)
    policy: PolicyConfig = field(default_factory=PolicyConfig)
    dns: DnsConfig = field(default_factory=DnsConfig)
    checks: ChecksConfig = field(default_factory=ChecksConfig)
    ensemble: EnsembleConfig = field(default_factory=EnsembleConfig)
    plugins: PluginsConfig = field(default_factory=PluginsConfig)
    learning: LearningConfig = field(default_factory=LearningConfig)
    store: StoreConfig = field(default_factory=StoreConfig)
    history: HistoryConfig = field(default_factory=HistoryConfig)
    web: WebConfig = field(default_factory=WebConfig)
    digest: DigestConfig = field(default_factory=DigestConfig)
    metrics: MetricsConfig = field(default_factory=MetricsConfig)

    def __post_init__(self) -> None:
        if (self.checks.client_lists or self.checks.link_lists) and not self.dns.resolvers:
            raise ValueError("DNS lists need `dns.resolvers`")
        if self.digest.sender and not self.web.url:
            raise ValueError("digests need `web.url`, which their links start with")
        senders = [party for level in self.policy.levels() for party in level.allow if not party.network]
        if senders and not self.verifiers:
            raise ValueError(
                f"allowing {senders[0]} needs `dns.resolvers` or `policy.trusted_authserv_ids`, "
                "since anyone can forge a sender"
            )

    @property
    def own_verifier(self) -> str:
        """The name in our own `Authentication-Results`, or an empty string if we verify nothing."""
        return self.smtp.hostname.lower() if self.dns.resolvers else ""

    @property
    def verifiers(self) -> tuple[str, ...]:
        """Whose `Authentication-Results` are believed in mail that our own checks do not see."""
        trusted = self.policy.trusted_authserv_ids
        return (*trusted, self.own_verifier) if self.dns.resolvers else trusted


def load_config(path: Path | None, overrides: Mapping[str, Any] | None = None) -> Config:
    """Read `path`, or the system's config if there is one. `overrides` has dotted keys; None is not given."""
    if path is None and os.path.exists(SYSTEM_CONFIG):
        path = SYSTEM_CONFIG
    folder = path.absolute().parent if path else Path.cwd()
    try:
        table = tomllib.loads(path.read_text("utf-8-sig")) if path else {}
        for key, value in (overrides or {}).items():
            if value is not None:
                _override(table, key, _located(value, Path.cwd()))
        _locate_files(table.get("ensemble"), folder)

        def decode(kind: type, value: Any) -> Any:
            if kind in (Address, NextHop):
                return kind(_located(value, folder))
            if kind is not Path:
                return kind(value)
            if not isinstance(value, str | Path):
                raise TypeError("Expected a path in quotes")
            return folder / os.path.expanduser(value)

        return msgspec.convert(table, Config, dec_hook=decode)
    except OSError as error:
        raise ConfigError(f"cannot read config {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise ConfigError(f"{path or 'options'}: {str(error).replace('`$.', '`')}") from error


def _override(table: dict[str, Any], key: str, value: Any) -> None:
    section, dot, rest = key.partition(".")
    if not dot:
        table[key] = value
    elif isinstance(table.setdefault(section, {}), dict):
        _override(table[section], rest, value)


def _located(address: Any, folder: Path) -> Any:
    """The address of a Maildir or a Unix socket, with its path taken from `folder`. Others are unchanged."""
    if isinstance(address, str) and (match := re.fullmatch(r"(maildir:|(?:[sl]mtp://)?unix:)(.+)", address)):
        return f"{match[1]}{folder / os.path.expanduser(match[2])}"
    return address


def _locate_files(node: Any, folder: Path) -> None:
    """Make parts' options named `file` or `*_file` relative to the config file."""
    if isinstance(node, list):
        for item in node:
            _locate_files(item, folder)
    elif isinstance(node, dict):
        for key, value in node.items():
            if names_a_file(key) and isinstance(value, str):
                node[key] = str(folder / os.path.expanduser(value))
            else:
                _locate_files(value, folder)


def names_a_file(option: str) -> bool:
    return option == "file" or option.endswith("_file")
