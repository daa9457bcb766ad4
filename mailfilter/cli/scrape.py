"""A summary of the running daemon's metrics."""

import re
import socket
import time
from collections import Counter
from collections.abc import Iterator

from mailfilter.cli.report import Line, listed, span
from mailfilter.config.serving import Address

Summary = dict[str, dict[str, int]]

# Each entry of the summary: its heading, its metric, and the label that it is summed by.
_ENTRIES = {
    "processes": ("Processes", "processes", "role"),
    "verdicts": ("Verdicts", "messages_total", "verdict"),
    "actions": ("Actions", "messages_total", "action"),
    "front_ends": ("Front ends", "messages_total", "frontend"),
    "next_hop_faults": ("Next hop", "next_hop_results_total", "result"),
    "connections": ("Connected", "open_connections", "frontend"),
    "limits_hit": ("Limits hit", "limits_hit_total", "limit"),
    "corrected": ("Corrected to", "corrected_verdicts_total", "label"),
    "dissent": ("Dissent", "member_dissent_total", "member"),
    "part_failures": ("Failed parts", "part_failures_total", "part"),
    "retrainings": ("Retrainings", "retrainings_total", "result"),
    "restarts": ("Restarts", "restarts_total", "role"),
    "reloads": ("Reloads", "reloads_total", "result"),
}


def summarise(address: Address) -> Summary:
    """Raises OSError if the daemon does not answer."""
    page = fetch(address, "/metrics")
    summary = {}
    for name, (_, metric, label) in _ENTRIES.items():
        sums: Counter[str] = Counter()
        for value, number in re.findall(rf'\nmailfilter_{metric}\{{.*\b{label}="(.*?)".*\}} (\S+)', page):
            sums[value] += int(float(number))
        summary[name] = dict(sums)
    summary["next_hop_faults"].pop("accepted", None)  # it counts each stage of a message
    started = re.search(r"\nmailfilter_start_time_seconds (\S+)", page)
    if started is None:
        raise OSError("it is not mailfilter that answers")
    return summary | {"uptime": {"seconds": int(time.time() - float(started[1]))}}


def daemon_lines(summary: Summary) -> Iterator[Line]:
    yield "Daemon", f"running for {span(summary['uptime']['seconds'])}"
    for name, (heading, _, _) in _ENTRIES.items():
        if any(summary[name].values()):
            yield heading, listed(summary[name])


def fetch(address: Address, page: str) -> str:
    """The whole response, headers too."""
    # Importing an HTTP client would add a tenth to the command's time.
    peer = (
        socket.socket(socket.AF_UNIX)
        if address.path
        else socket.create_connection((address.host, address.port), 2)
    )
    with peer:
        if address.path:
            peer.settimeout(2)
            peer.connect(address.path)
        peer.sendall(f"GET {page} HTTP/1.0\r\n\r\n".encode())
        return peer.makefile("rb").read().decode(errors="replace")
