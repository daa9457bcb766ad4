"""Debian's OpenDKIM as a milter on loopback. It reads keys from a file, and so never asks DNS."""

import dkim

from tests.support.dns import SigningKey
from tests.support.servers import Server, free_port

CONFIG = """
Socket inet:{port}@127.0.0.1
Background no
Mode v
TestPublicKeys {folder}/keys
"""


class OpenDkim(Server):
    def __init__(self):
        super().__init__("opendkim")
        self.port = free_port()

    def start(self, keys):
        """`keys` are of `SigningKey`."""
        (self.folder / "keys").write_text("".join(f"{key.name} {key.text}\n" for key in keys))
        (self.folder / "conf").write_text(CONFIG.format(port=self.port, folder=self.folder))
        return self._launch()

    def start_signing(self, domain):
        """Signs the mail of that domain which comes from 127.0.0.1, and verifies none."""
        self._key, file = SigningKey(domain), self.folder / "key"
        file.write_bytes(self._key.private)
        signing = f"Mode s\nDomain {domain}\nSelector test\nKeyFile {file}\nRequireSafeKeys no"
        (self.folder / "keys").touch()
        (self.folder / "conf").write_text(
            CONFIG.format(port=self.port, folder=self.folder).replace("Mode v", signing)
        )
        return self._launch()

    def has_signed(self, raw):
        return dkim.verify(raw, dnsfunc=lambda name, timeout: self._key.text.encode())

    def _launch(self):
        self.launch([self.program, "-f", "-x", self.folder / "conf"], self.port)
        return self
