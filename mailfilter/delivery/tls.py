"""TLS contexts that follow their files."""

import logging
import ssl
from collections.abc import Callable
from pathlib import Path

from mailfilter.api.errors import ConfigError, cause
from mailfilter.config.serving import SmtpConfig

log = logging.getLogger(__name__)


class Certificates:
    """Raises ConfigError if the files are unusable at first. Later, the last good ones stay in use."""

    def __init__(self, key: str, load: Callable[[], ssl.SSLContext], *files: Path | None) -> None:
        self._key, self._load, self._files = key, load, [file for file in files if file]
        try:
            self._loaded, self._context = self._versions(), load()
        except OSError as error:
            raise ConfigError(f"{key}: cannot use {self._files[0]}: {cause(error)}") from error

    def context(self) -> ssl.SSLContext:
        try:
            if (versions := self._versions()) != self._loaded:
                self._loaded, self._context = versions, self._load()
        except OSError as error:
            log.error("%s: keeping the old certificates: %s", self._key, cause(error))
        return self._context

    def _versions(self) -> list[tuple[int, int, int]]:
        return [(stat.st_ino, stat.st_ctime_ns, stat.st_size) for stat in map(Path.stat, self._files)]


def for_clients(config: SmtpConfig) -> Certificates | None:
    if not (certificate := config.tls_certificate):
        return None

    def load() -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, config.tls_key, password="")  # never prompt
        return context

    return Certificates("smtp.tls_certificate", load, certificate, config.tls_key)


def for_next_hop(config: SmtpConfig) -> Certificates | None:
    if config.next_hop_tls == "none":
        return None

    def load() -> ssl.SSLContext:
        if config.next_hop_tls == "verify":
            return ssl.create_default_context(cafile=config.next_hop_ca)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context

    return Certificates("smtp.next_hop_ca", load, config.next_hop_ca)
