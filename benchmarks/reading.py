"""The CPU time of reading real mail, and mail made to be slow. benchmarks/reading.md has the method.

python -m benchmarks.reading CORPORA/household
"""

import argparse
import gc
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.crafted import HTML, crafted
from benchmarks.tables import heading, row
from mailfilter import Message


def read(raw: bytes) -> object:
    message = Message(raw)
    return message.text, message.sender, message.attachments, [link.domain for link in message.links]


def best_times(work: Callable[[bytes], object], raws: list[bytes], rounds: int) -> list[float]:
    """Each message's least time. Every round starts with empty caches, as if the mail were new."""
    best = [float("inf")] * len(raws)
    for _ in range(rounds):
        re.purge()
        for module in [module for name, module in sys.modules.items() if name.startswith("mailfilter.")]:
            for value in vars(module).values():
                if hasattr(value, "cache_clear") and value.cache_info().maxsize:
                    value.cache_clear()
        for number, raw in enumerate(raws):
            started = time.thread_time()
            work(raw)
            best[number] = min(best[number], time.thread_time() - started)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="real mail; without it, crafted mail is timed")
    folder = parser.parse_args().folder
    gc.freeze()
    if folder:
        raws = [path.read_bytes() for path in sorted(folder.rglob("*.eml"))]
        pages = [(HTML + html).encode() for raw in raws if (html := Message(raw).html)]
        heading("work", "mean µs", "median µs")
        for name, work, mail in (("HTML to text", lambda raw: Message(raw).text, pages), ("all", read, raws)):
            times = best_times(work, mail, 9)
            row(name, round(statistics.mean(times) * 1e6), round(statistics.median(times) * 1e6))
    else:
        slowest: dict[str, tuple[float, int]] = {}
        for name, raw in crafted():
            slowest[name] = max(slowest.get(name, (0, 0)), (best_times(read, [raw], 2)[0], len(raw)))
        heading("crafted message", "bytes", "ms")
        for name, (seconds, size) in sorted(slowest.items(), key=lambda item: item[1], reverse=True)[:25]:
            row(name, size, round(seconds * 1e3))


if __name__ == "__main__":
    main()
