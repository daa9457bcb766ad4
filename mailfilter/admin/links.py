"""The signed links that take a user to their own page."""

import hashlib
import secrets
import time

from itsdangerous import BadData, URLSafeSerializer

from mailfilter import disk
from mailfilter.admin.password import web_folder
from mailfilter.config import Config
from mailfilter.durations import DAY


def signing_key(config: Config) -> bytes:
    """This node's secret, made on first use. Deleting its file makes every link void."""
    path = web_folder(config) / "key"
    with disk.lock(path.with_suffix(".lock"), wait=True):
        if not path.exists():
            with disk.replacing(path) as file:
                file.write(secrets.token_bytes(32))
    return path.read_bytes()


def link_for(config: Config, user: str) -> str:
    expires = int(time.time() + config.digest.link_days * DAY)
    return f"{config.web.url}/my/{_serializer(config).dumps([user, expires])}"


def user_of(config: Config, token: str) -> str | None:
    """Whose link this is, or None if it is forged or has expired."""
    try:
        user, expires = _serializer(config).loads(token)
    except BadData:
        return None
    return str(user) if time.time() < expires else None


def _serializer(config: Config) -> URLSafeSerializer:
    return URLSafeSerializer(
        signing_key(config), salt="user's page", signer_kwargs={"digest_method": hashlib.sha256}
    )
