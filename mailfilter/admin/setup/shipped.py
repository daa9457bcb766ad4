"""The config/ and systemd/ folders, which a wheel carries inside the package."""

from pathlib import Path

import mailfilter

_PACKAGE = Path(mailfilter.__file__).parent
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent
"""An editable install finds them in its checkout."""


def shipped(name: str) -> str:
    return (SHIPPED / name).read_text("utf-8")
