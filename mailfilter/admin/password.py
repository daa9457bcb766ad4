"""The console's password and the sessions that it opens. Both are files under STATE/web."""

import hashlib
import hmac
import secrets
import time
import unicodedata
from contextlib import suppress
from pathlib import Path

from mailfilter import disk
from mailfilter.api.errors import MailfilterError
from mailfilter.config import Config

SHORTEST = 10
SALT_BYTES = 16
SESSION_SECONDS = 12 * 3600


def web_folder(config: Config) -> Path:
    return disk.make_folder(disk.make_folder(config.state) / "web")


class Password:
    def __init__(self, config: Config) -> None:
        self._file = web_folder(config) / "password"
        self._sessions = Sessions(config)

    @property
    def is_set(self) -> bool:
        return self._file.exists()

    def set(self, text: str) -> None:
        """Replace the password, and sign everybody out."""
        if len(text) < SHORTEST:
            raise MailfilterError(f"the password must have at least {SHORTEST} characters")
        salt = secrets.token_bytes(SALT_BYTES)
        with disk.replacing(self._file) as file:
            file.write(salt + _hashed(text, salt))
        self._sessions.end_older_than(0)

    def matches(self, text: str) -> bool:
        if not self.is_set:
            return False
        stored = self._file.read_bytes()
        return hmac.compare_digest(stored[SALT_BYTES:], _hashed(text, stored[:SALT_BYTES]))


def _hashed(text: str, salt: bytes) -> bytes:
    # A terminal and a browser may compose an accented letter differently.
    typed = unicodedata.normalize("NFKC", text).encode(errors="replace")
    return hashlib.scrypt(typed, salt=salt, n=1 << 15, r=8, p=1, maxmem=64 << 20)


class Sessions:
    """A session is an empty file named by the hash of its token, so it outlasts a reload and can be ended."""

    def __init__(self, config: Config) -> None:
        self._folder = disk.make_folder(web_folder(config) / "sessions")

    def begin(self) -> str:
        self.end_older_than(SESSION_SECONDS)
        token = secrets.token_urlsafe(32)
        disk.open_private(self._file(token)).close()
        return token

    def is_open(self, token: str) -> bool:
        try:
            return time.time() - self._file(token).stat().st_mtime < SESSION_SECONDS
        except FileNotFoundError:
            return False

    def end(self, token: str) -> None:
        self._file(token).unlink(missing_ok=True)

    def end_older_than(self, seconds: float) -> None:
        for file in self._folder.iterdir():
            with suppress(FileNotFoundError):
                if time.time() - file.stat().st_mtime >= seconds:
                    file.unlink()

    def _file(self, token: str) -> Path:
        return self._folder / hashlib.sha256(token.encode()).hexdigest()
