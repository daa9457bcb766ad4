import json
import logging
import os

import pytest

from mailfilter.daemon import log


@pytest.mark.parametrize(
    "text", ["a\r\n{}", "\x1b[2J", "\x7f", "\x9b2J", "\u202eevil", "\u2028", "\udcff", "é"]
)
def test_text_from_mail_stays_one_line_of_printable_ascii(capfd, text):
    log.write("info", "message", {"sender": text})
    line = capfd.readouterr().err.removesuffix("\n")
    assert line.isascii() and line.isprintable()
    assert json.loads(line)["sender"] == text
    assert json.loads(line)["time"].endswith("Z")


def test_a_library_record_keeps_its_extra_fields_and_its_cause(capfd):
    logger = logging.Logger("test")
    logger.addHandler(log.JsonLines())
    logger.error("lost %d", 3, extra={"path": os.devnull}, exc_info=ValueError("why"))
    entry = json.loads(capfd.readouterr().err)
    assert entry.items() >= {"level": "error", "event": "lost 3", "path": os.devnull}.items()
    assert entry["cause"] == "ValueError: why"
