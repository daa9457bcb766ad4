"""DKIM's public keys, as DNS publishes them (RFC 6376, 3.6.1, and RFC 8463)."""

from base64 import b64decode
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import load_der_public_key

from mailfilter.builtin.checks.tags import items, read_tags

LONGEST_RECORD = 2048
"""Room for an RSA key of 8,192 bits."""
FEWEST_BITS = 1024  # RFC 8301
LARGEST_EXPONENT = 1 << 64
"""A larger one serves only to make verifying slow."""


@dataclass(frozen=True)
class Key:
    algorithm: str
    """As a signature's `a=` names it."""
    public: RSAPublicKey | Ed25519PublicKey
    covers_subdomains: bool

    @property
    def is_weak(self) -> bool:
        return isinstance(self.public, RSAPublicKey) and self.public.key_size < FEWEST_BITS

    def signed(self, data: bytes, signature: bytes) -> bool:
        try:
            if isinstance(self.public, RSAPublicKey):
                self.public.verify(signature, data, PKCS1v15(), SHA256())
            else:
                self.public.verify(signature, sha256(data).digest())
        except InvalidSignature:
            return False
        return True


def first_key(records: tuple[str, ...], algorithm: str) -> Key | None:
    """The first usable key for `algorithm` among a name's first few TXT records."""
    keys = (_read_key(record) for record in records[:4] if len(record) <= LONGEST_RECORD)
    return next((key for key in keys if key and key.algorithm == algorithm), None)


@lru_cache(maxsize=1024)
def _read_key(record: str) -> Key | None:
    tags = read_tags(record)
    if not tags or tags.get("v", "DKIM1") != "DKIM1" or "sha256" not in items(tags.get("h", "sha256")):
        return None
    if {"*", "email"}.isdisjoint(items(tags.get("s", "*"))):
        return None
    kind, covers_subdomains = tags.get("k", "rsa").lower(), "s" not in items(tags.get("t", ""))
    try:
        data = b64decode(tags.get("p", ""))  # empty if the key is revoked
        if kind == "ed25519":
            return Key("ed25519-sha256", Ed25519PublicKey.from_public_bytes(data), covers_subdomains)
        public = load_der_public_key(data)
    except (ValueError, UnsupportedAlgorithm):
        return None
    if kind == "rsa" and isinstance(public, RSAPublicKey) and public.public_numbers().e < LARGEST_EXPONENT:
        return Key("rsa-sha256", public, covers_subdomains)
    return None
