"""The log: a JSON object per line on standard error."""

import json
import logging
import os
from datetime import UTC, datetime
from typing import Any

import msgspec

from mailfilter.api.errors import cause

STDERR = 2
RECORD_FIELDS = {*logging.makeLogRecord({}).__dict__, "message"}
_encode = msgspec.json.Encoder(enc_hook=str).encode


def write(level: str, event: str, fields: dict[str, Any]) -> None:
    """Write one line of ASCII in one system call. A log that cannot be written never stops the mail."""
    entry = {"time": datetime.now(UTC), "level": level, "event": event, **fields}
    try:
        line = _encode(entry)
    except (UnicodeEncodeError, TypeError):
        line = b"\x7f"
    if not line.isascii() or b"\x7f" in line:  # msgspec is fast, but leaves these characters unescaped
        entry["time"] = msgspec.to_builtins(entry["time"])
        line = json.dumps(entry, separators=(",", ":"), default=str, skipkeys=True).encode()
    try:  # noqa: SIM105 (`suppress` costs a microsecond)
        os.write(STDERR, line + b"\n")
    except OSError:
        pass


class JsonLines(logging.Handler):
    """Gives the standard library's records the same form, with their `extra` keys as fields."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            fields = {key: value for key, value in record.__dict__.items() if key not in RECORD_FIELDS}
            if record.exc_info and record.exc_info[1]:
                fields.setdefault("cause", cause(record.exc_info[1]))
                fields["traceback"] = logging.Formatter().formatException(record.exc_info)
            write(record.levelname.lower(), record.getMessage(), fields)
        except Exception:
            self.handleError(record)


def install(level: str) -> None:
    """Log our own records from `level` up, and libraries' from warnings up."""
    logging.basicConfig(handlers=[JsonLines()], level=logging.WARNING, force=True)
    logging.getLogger("mailfilter").setLevel(level.upper())
    logging.captureWarnings(True)
