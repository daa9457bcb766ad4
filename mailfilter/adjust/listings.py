"""The senders that the postmaster has allowed or blocked in the console, as the workers see them."""

from enum import StrEnum
from pathlib import Path

import msgspec

from mailfilter.adjust.parties import PartyList
from mailfilter.config.policy import Party


class Side(StrEnum):
    ALLOW = "allow"
    BLOCK = "block"


class Listings:
    """They add to `policy.allow` and `policy.block`, for every recipient."""

    def __init__(self) -> None:
        self.allow = self.block = PartyList([])

    def load(self, path: Path) -> None:
        sides = msgspec.json.decode(path.read_bytes(), type=dict[str, Side])
        self.allow, self.block = (
            PartyList([Party(name) for name in sides if sides[name] is side]) for side in Side
        )
