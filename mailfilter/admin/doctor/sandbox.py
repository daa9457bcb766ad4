"""The check that the unit's drop-ins grant the daemon every path that its config names."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from mailfilter.admin.doctor.account import drop_ins
from mailfilter.admin.doctor.finding import Finding
from mailfilter.config import SYSTEM_STATE, Config

ALWAYS_THERE = (SYSTEM_STATE, Path("/run/mailfilter"))


def grants(config: Config) -> Iterator[Finding]:
    settings = drop_ins()
    if not re.search(r"(?m)^TemporaryFileSystem=/(:|$)", settings):
        return
    words = shlex.split(" ".join(re.findall(r"(?m)^Bind(?:ReadOnly)?Paths=(.*)", settings)))
    granted = [*ALWAYS_THERE, *(Path(word.lstrip("-").partition(":")[0]) for word in words)]
    hidden = [path for path in _named_paths(config) if not any(map(path.is_relative_to, granted))]
    for path in hidden:
        remedy = (
            "add its folder to BindReadOnlyPaths= in read-maildirs.conf, or to BindPaths= if it is written"
        )
        yield Finding("sandbox", "fault", f"the service cannot see {path}", remedy)
    if not hidden:
        yield Finding("sandbox", "ok", "the service can see every path in the config")


def _named_paths(config: Config) -> list[Path]:
    learning, smtp, hop = config.learning, config.smtp, config.smtp.next_hop
    addresses = (
        smtp.listen,
        config.milter.listen,
        config.spamd.listen,
        config.rspamd.listen,
        config.checks.clamd,
    )
    named = (
        *(
            *learning.ham,
            *learning.spam,
            *learning.ham_reports,
            *learning.spam_reports,
            *learning.junk_folders,
        ),
        *(config.state, config.plugins.folder, learning.socket),
        *(smtp.tls_certificate, smtp.tls_key, smtp.next_hop_ca),
        hop.folder if hop.protocol == "maildir" else hop.address.path,
        *(address.path for address in addresses if address),
    )
    return [Path(each) for each in named if each]
