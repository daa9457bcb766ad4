"""Debian's clamd on loopback. It knows a single signature, for the text VIRUS."""

from tests.support.servers import Server, free_port

VIRUS = b"this text stands in for a virus"
NAME = "Test.Stand-in.UNOFFICIAL"
CONFIG = """
Foreground yes
DatabaseDirectory {folder}/signatures
TemporaryDirectory {folder}
LocalSocket {folder}/socket
TCPAddr 127.0.0.1
TCPSocket {port}
StreamMaxLength 1M
"""


class Clamd(Server):
    def __init__(self):
        super().__init__("clamd")
        self.port, self.path = free_port(), str(self.folder / "socket")

    def start(self):
        (self.folder / "signatures").mkdir()
        (self.folder / "signatures/test.ndb").write_text(f"Test.Stand-in:0:*:{VIRUS.hex()}\n")
        (self.folder / "conf").write_text(CONFIG.format(folder=self.folder, port=self.port))
        self.launch([self.program, "-c", self.folder / "conf"], self.port)
        return self
