"""A plugin that makes parsing, or its own parts, fail on a message whose subject says `STAGE: WAY`."""

import re
import runpy
from pathlib import Path

from mailfilter import Message, hookimpl
from mailfilter.mail import content

WAYS = runpy.run_path(str(Path(__file__).resolve().parents[1] / "daemon/trouble.py"))["WAYS"]


def fail_at(stage, raw):
    if asked := re.search(rb"Subject: %s: ([a-zA-Z ]+)" % stage, bytes(raw)):
        WAYS[asked[1].decode()]()


def read(scanned, read=content.read):
    fail_at(b"parse", scanned)
    return read(scanned)


def extract(message):
    fail_at(b"extract", message.raw)
    if b"\r" not in bytes(message.raw):  # the store's copy, which only a training extracts from
        fail_at(b"train", message.raw)
    return ["calm"]


class Judge:
    def judge(self, message: Message, features):
        fail_at(b"judge", message.raw)


content.read = read


@hookimpl
def mailfilter_extractors():
    return {"faulty": lambda: extract}


@hookimpl
def mailfilter_classifiers():
    return {"faulty": Judge}
