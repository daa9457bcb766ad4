"""An SMTP reply, from the next hop or from us."""

from typing import NamedTuple, Self

from mailfilter.api.errors import MailfilterError
from mailfilter.policy.decision import Fate


class Reply(NamedTuple):
    code: int
    wire: bytes
    """Every line, each with its code and CRLF."""

    @classmethod
    def of(cls, line: str) -> Self:
        return cls(int(line[:3]), line.encode() + b"\r\n")

    @property
    def ok(self) -> bool:
        return self.code < 300

    @property
    def fate(self) -> Fate:
        return Fate.PASSED if self.code < 300 else Fate.DEFERRED if self.code < 500 else Fate.REFUSED

    def __str__(self) -> str:
        return self.wire.decode(errors="backslashreplace").rstrip().replace("\r\n", " ")


class HopError(MailfilterError):
    """The next hop gave no usable answer."""


class DismissalError(HopError):
    """The next hop, which knows the real client, has had enough of that client."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(f"the next hop sent the client away with: {reply}")
        self.reply = reply


OK = Reply.of("250 2.0.0 Ok")
HOP_FAULT = Reply.of("451 4.4.0 The next hop is not available; try again later")
