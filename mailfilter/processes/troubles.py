"""How any process says that something it depends on is down, for /healthz, `status`, `doctor` and an alert.

    troubles.report("dns", "no answer from 127.0.0.1:53", seconds=300)
    troubles.clear("dns")

A name becomes a metric's label, so it comes from the code or the config. The sentence is shown to anyone who
can reach /healthz, so it holds no password and no text from mail. A process's troubles end with it.
"""

import math
import time

import msgspec

from mailfilter.processes import vitals
from mailfilter.processes.vitals import TROUBLES, Vitals

SENTENCE_CHARACTERS = 300

Noted = dict[str, tuple[str, float | None]]
"""Each trouble's sentence, and the monotonic time at which it lapses, if it does."""


def report(name: str, sentence: str, *, seconds: float | None = None) -> None:
    """The trouble stands until it is cleared, or for `seconds`.

    A worker should give `seconds`, since it may get no further mail on which to see that all is well again.
    """
    lapses = None if seconds is None else time.monotonic() + seconds
    _write(_read(vitals.own()) | {name: (sentence[:SENTENCE_CHARACTERS], lapses)})


def clear(name: str) -> None:
    """This is cheap enough to call after every success."""
    own = vitals.own()
    if own.texts[TROUBLES.start] and name in (noted := _read(own)):
        del noted[name]
        _write(noted)


def reported_by(process: Vitals) -> dict[str, str]:
    """The sentence for each trouble that stands in a process."""
    now = time.monotonic()
    return {name: text for name, (text, lapses) in _read(process).items() if now < (lapses or math.inf)}


def _read(process: Vitals) -> Noted:
    try:
        return msgspec.json.decode(process.text(TROUBLES), type=Noted)
    except msgspec.DecodeError:  # there are none, or the process is writing them at this moment
        return {}


def _write(noted: Noted) -> None:
    printable = {name: (text.encode(errors="replace").decode(), at) for name, (text, at) in noted.items()}
    vitals.own().note(TROUBLES, msgspec.json.encode(printable).decode() if noted else "")
