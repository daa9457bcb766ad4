"""Debian's OpenDKIM as a verifying milter on loopback. It reads keys from a file, and so never asks DNS."""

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
        self.launch([self.program, "-f", "-x", self.folder / "conf"], self.port)
        return self
