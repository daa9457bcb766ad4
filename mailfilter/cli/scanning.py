"""What `classify` and `explain` share: reading mail and scoring it as the daemon would."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from mailfilter.adjust.snapshots import Snapshots
from mailfilter.api.errors import MailfilterError
from mailfilter.cli.terminal import warn
from mailfilter.config import Config
from mailfilter.mail.message import Message
from mailfilter.mailboxes import Mail, read_path
from mailfilter.registry import Registry
from mailfilter.scoring.calls import Deadline
from mailfilter.scoring.result import Result


class Scanner:
    def __init__(self, config: Config) -> None:
        self.live = Snapshots(config, Registry.load(config.plugins))
        self.call = Deadline(config.plugins.timeout)
        self.threshold = config.policy.spam
        self._warned: set[str] = set()
        if self.live.model is None:
            warn(f"there is no model in {config.state} yet; `mailfilter status` says what it needs")

    def scan(self, paths: Iterable[Path]) -> Iterator[tuple[str, Message, Result]]:
        """Each message with its path and result. Raises MailfilterError if there is none at all."""
        found = False
        for path in paths:
            for item in read_path(path, documents=True):
                if not isinstance(item, Mail):
                    warn(str(item))
                    continue
                found = True
                message = Message(item.raw)
                result = self.live.scan(message, (), self.call)
                for part in result.failures:
                    if part not in self._warned:
                        self._warned.add(part)
                        warn(f"{part} failed on {item.path}: {result.failures[part]}")
                yield item.path, message, result
        if not found:
            raise MailfilterError("no message was found")

    def summary(self, path: str, result: Result) -> dict[str, Any]:
        return {
            "path": path,
            "verdict": result.verdict(self.threshold),
            "score": result.score,
            "votes": result.votes,
        }


def figure(probability: float | None) -> str:
    return "-" if probability is None else f"{probability:.4f}"
