"""The log: a JSON object per line on standard error."""

import json
import logging
from datetime import UTC, datetime
from typing import Any

import msgspec

from mailfilter.api.errors import cause
from mailfilter.daemon.log_outlet import LINE_BYTES, send

RECORD_FIELDS = {*logging.makeLogRecord({}).__dict__, "message"}
_encode = msgspec.json.Encoder(enc_hook=str).encode


def write(level: str, event: str, fields: dict[str, Any]) -> None:
    """Write one line of ASCII. A log that cannot be written, or is not read, never stops the mail."""
    entry = {"time": datetime.now(UTC), "level": level, "event": event, **fields}
    line = _ascii_json(entry)
    while len(line) >= LINE_BYTES:
        entry = json.loads(line)
        longest = max(entry, key=lambda key: len(json.dumps(entry[key])))
        if half := _halved(entry[longest]):
            entry[longest] = half
        else:
            del entry[longest]
        line = _ascii_json(entry | {"cut": True})
    send(line + b"\n")


def _ascii_json(entry: dict[str, Any]) -> bytes:
    try:
        line = _encode(entry)
        if line.isascii() and b"\x7f" not in line:  # msgspec is fast, but leaves such characters unescaped
            return line
    except (UnicodeEncodeError, TypeError):
        pass
    entry["time"] = msgspec.to_builtins(entry["time"])
    return json.dumps(entry, separators=(",", ":"), default=str, skipkeys=True).encode()


def _halved(value: Any) -> Any:
    """The first half of a collection, or the two ends of a text, since a traceback's last lines matter."""
    if isinstance(value, str):
        quarter = len(value) // 4
        return quarter > 3 and f"{value[:quarter]}...{value[-quarter:]}"
    if isinstance(value, dict):
        return dict(_halved(list(value.items())))
    return isinstance(value, list) and value[: len(value) // 2]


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
