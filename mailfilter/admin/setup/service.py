"""Our own files on a server: the config and the systemd units."""

import json
import os
import re
import sys
import sysconfig
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from mailfilter.admin.setup.root import Root
from mailfilter.admin.setup.shipped import SHIPPED, shipped
from mailfilter.config import SYSTEM_CONFIG, Config
from mailfilter.config.checks import DnsServer

UNIT = "/etc/systemd/system/mailfilter.service"
SYSUSERS = "/etc/sysusers.d/mailfilter.conf"
READ_MAILDIRS = f"{UNIT}.d/read-maildirs.conf"
DIGEST_UNIT = "/etc/systemd/system/mailfilter-digest.service"
DIGEST_TIMER = "/etc/systemd/system/mailfilter-digest.timer"
CONFIG = str(SYSTEM_CONFIG)
SAMPLES = {
    CONFIG: "config/mailfilter.toml",
    UNIT: "systemd/mailfilter.service",
    SYSUSERS: "systemd/mailfilter.sysusers",
    READ_MAILDIRS: "systemd/mailfilter.service.d/read-maildirs.conf",
    DIGEST_UNIT: "systemd/mailfilter-digest.service",
    DIGEST_TIMER: "systemd/mailfilter-digest.timer",
}
"""The shipped file that each of ours is made from."""
PROGRAM = str(Path(sysconfig.get_path("scripts"), "mailfilter"))


def resolvers(root: Root) -> list[str]:
    found = []
    for address in re.findall(r"(?m)^\s*nameserver\s+([^\s#;]+)", root.read("/etc/resolv.conf") or ""):
        with suppress(ValueError):
            found.append(str(DnsServer(address)))
    return found


def config_text(values: Mapping[str, object]) -> str:
    """The sample config, with each dotted key set at the line that explains it."""
    text = shipped(SAMPLES[CONFIG])
    for name, value in values.items():
        section, key = name.split(".")
        line = re.compile(rf"(?m)^# {key} = .*\n").search(text, text.index(f"\n[{section}]\n"))
        assert line, f"the sample config lacks {name}"
        text = f"{text[: line.end()]}{key} = {json.dumps(value, ensure_ascii=False)}\n{text[line.end() :]}"
    return text


def granted_folders(config: Config) -> list[str]:
    """What a daemon that learns from users' Maildirs must see of mail, that of future users included."""
    learning = config.learning
    trees = {os.path.dirname(str(pattern).partition("*")[0]) for pattern in learning.junk_folders}
    others = (*learning.ham, *learning.spam, *learning.ham_reports, *learning.spam_reports)
    return sorted({*trees, *map(str, others)}) if trees else []


def unit_files(config: Config) -> dict[str, str]:
    names = [SYSUSERS, UNIT, *([DIGEST_UNIT, DIGEST_TIMER] if config.digest.sender else [])]
    files = {
        name: shipped(SAMPLES[name]).replace("/opt/mailfilter/bin/mailfilter", _word(PROGRAM))
        for name in names
    }
    if readable := granted_folders(config):
        program = {sys.prefix, sys.base_prefix, os.path.realpath(sys.base_prefix), str(SHIPPED)}
        outermost = [
            each
            for each in sorted(program)
            if not any(map(Path(each).is_relative_to, {"/usr", *program} - {each}))
        ]
        files[READ_MAILDIRS] = (
            shipped(SAMPLES[READ_MAILDIRS])
            .replace("=/opt/mailfilter", "=" + " ".join(map(_word, outermost or ["/usr"])))
            .replace("=-/var/vmail", "=" + " ".join(_word(f"-{each}") for each in readable))
        )
    return files


def _word(path: str) -> str:
    """A path as one word of a unit file."""
    return (f'"{path}"' if " " in path else path).replace("%", "%%")
