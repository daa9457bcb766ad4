"""The console and the users' own pages: HTML over the functions in `admin`."""

from importlib.util import find_spec

from mailfilter.api.errors import ConfigError


def require_extra(what: str) -> None:
    if not all(map(find_spec, ("flask", "itsdangerous", "waitress"))):
        raise ConfigError(f"{what} needs the extra `web`: install mailfilter again with '.[web]' as the path")
