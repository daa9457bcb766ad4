"""A real DNS server on loopback, and keys that sign mail.

key = SigningKey("example.org")
dns = cleanup(Dns()).start([key.record, txt("_dmarc.example.org", "v=DMARC1; p=reject")])
config = {"dns": {"resolvers": [dns.address]}}
signed = key.sign(raw)
"""

import base64
import socket
import socketserver
import threading
from contextlib import suppress
from functools import cache

import dkim
from cryptography.hazmat.primitives import serialization as form
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa
from dns.message import from_wire

from tests.support.servers import Server, free_port

CONFIG = """
server:
    ip-address: 127.0.0.1@{port}
    username: ""
    zonesdir: "{folder}"
    database: ""
    pidfile: "{folder}/pid"
    zonelistfile: "{folder}/zones"
    xfrdfile: "{folder}/transfers"
    xfrdir: "{folder}"
    rrl-ratelimit: 0
remote-control:
    control-enable: no
zone:
    name: "."
    zonefile: "root.zone"
"""
ROOT = "$TTL 3600\n@ SOA ns.test. root.test. 1 3600 3600 3600 3600\n@ NS ns.test.\n"


def txt(name, text):
    """A zone file's line for a TXT record."""
    return f"{name} TXT " + " ".join(f'"{text[at : at + 255]}"' for at in range(0, len(text), 255))


class Dns(Server):
    """NSD, answering for the root zone: a name that it was not given does not exist."""

    def __init__(self):
        super().__init__("nsd")
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"

    def start(self, records=()):
        """`records` are lines of a zone file, such as `mx.example.org A 192.0.2.1`."""
        (self.folder / "root.zone").write_text(ROOT + "".join(f"{line}\n" for line in records))
        (self.folder / "nsd.conf").write_text(CONFIG.format(folder=self.folder, port=self.port))
        self.launch([self.program, "-d", "-c", self.folder / "nsd.conf"], self.port)
        return self


@cache
def _key_pair(kind):
    """The private key as dkimpy takes it, and the public key as DNS publishes it."""
    if kind == "ed25519":
        key = ed25519.Ed25519PrivateKey.generate()
        return base64.b64encode(key.private_bytes_raw()), key.public_key().public_bytes_raw()
    key = rsa.generate_private_key(65537, 2048)
    private = key.private_bytes(form.Encoding.PEM, form.PrivateFormat.TraditionalOpenSSL, form.NoEncryption())
    return private, key.public_key().public_bytes(form.Encoding.DER, form.PublicFormat.SubjectPublicKeyInfo)


class SigningKey:
    """A domain's DKIM key, of kind `rsa` or `ed25519`. `record` publishes it."""

    def __init__(self, domain, kind="rsa", selector=None):
        self.domain, self.kind, self.selector = domain, kind, selector or kind
        self.private, public = _key_pair(kind)
        self.name = f"{self.selector}._domainkey.{domain}"
        self.text = f"v=DKIM1; k={kind}; p={base64.b64encode(public).decode()}"
        self.record = txt(self.name, self.text)

    def sign(self, raw, canonical="relaxed/relaxed", **options):
        """`raw` under a signature. `options` are those of `dkim.sign`."""
        options = {"signature_algorithm": f"{self.kind}-sha256".encode(), **options}
        forms = tuple(canonical.encode().split(b"/"))
        names = self.selector.encode(), self.domain.encode()
        return dkim.sign(raw, *names, self.private, canonicalize=forms, **options) + raw


class Relay(socketserver.ThreadingUDPServer):
    """Stands before a `Dns`, notes the names asked for, and drops those that end in `silent_for`."""

    daemon_threads = True

    def __init__(self, dns):
        super().__init__(("127.0.0.1", 0), None)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.asked, self.silent_for, self._port = [], None, dns.port
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def finish_request(self, request, client):
        data, listener = request
        self.asked.append(name := from_wire(data).question[0].name.to_text(omit_final_dot=True).lower())
        if self.silent_for is None or not name.endswith(self.silent_for):
            with socket.socket(type=socket.SOCK_DGRAM) as upstream, suppress(OSError):
                upstream.settimeout(30)
                upstream.sendto(data, ("127.0.0.1", self._port))
                listener.sendto(upstream.recv(65535), client)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
