"""A plugin that misbehaves in the way that a message's subject names."""

import ctypes
import os
import signal
import sys
import time
from contextlib import suppress

from mailfilter import hookimpl


def fail():
    raise ValueError("on purpose")


def garble():
    raise ValueError(os.fsdecode(b"caf\xe9"))


def interrupt():
    raise KeyboardInterrupt


def loop():
    while True:
        pass


def swallow_the_timer():
    while True:
        with suppress(BaseException):
            time.sleep(600)


def crash():
    ctypes.CDLL(None).prctl(4, 0)  # PR_SET_DUMPABLE: leave no core file
    os.kill(os.getpid(), signal.SIGSEGV)


WAYS = {
    "raise": fail,
    "garble": garble,
    "interrupt": interrupt,
    "sys.exit": sys.exit,
    "nonsense": object,
    "loop": loop,
    "sleep": lambda: time.sleep(600),
    "swallow the timer": swallow_the_timer,
    "hang in C": lambda: sum(range(1 << 60)),
    "exit": lambda: os._exit(0),
    "crash": crash,
}


def trouble():
    built_in = os.getpid()

    def extract(message):
        if message.subject == "own" and os.getpid() != built_in:
            raise RuntimeError("the factory ran in another process")
        return WAYS.get(message.subject, lambda: ["calm"])()

    return extract


@hookimpl
def mailfilter_extractors():
    return {"trouble": trouble}
