"""The [policy] section."""

import ipaddress
import re
from contextlib import suppress
from typing import Annotated, Literal, Self

from msgspec import Meta, field

from mailfilter.config.section import Section
from mailfilter.mail.subjects import FILTER_TAG

Score = Annotated[float, Meta(gt=0, le=1)]
Days = Annotated[float, Meta(ge=0)]


class Party(str):
    """A mail address or a domain, in lower case, or else an IP address or `network`."""

    network: ipaddress.IPv4Network | ipaddress.IPv6Network | None = None

    def __new__(cls, text: str) -> Self:
        self = super().__new__(cls, str(text).strip().lower().removeprefix("@"))
        with suppress(ValueError):
            self.network = ipaddress.ip_network(self, strict=False)
        if not self.network and not re.fullmatch(r"([^\s@*<>]+@)?([\w-]+\.)*[^\W\d][\w-]*", self):
            raise ValueError(f"Expected an address, a domain or a network, got {text!r}")
        return self


class RecipientPolicy(Section, frozen=True):
    """What a recipient may have of their own. Thresholds are inherited, and lists add up."""

    spam: Score | None = None
    """The score from which mail is tagged as spam. Unset, the model sets it by its own evidence."""
    quarantine: Score | Literal["never"] | None = None
    """The score from which spam is held."""
    reject: Score | Literal["never"] | None = None
    """The score from which spam is refused, where that causes no bounce."""
    allow: tuple[Party, ...] = ()
    """Client networks, and authenticated senders and domains, whose mail is ham."""
    block: tuple[Party, ...] = ()
    """Client networks, senders and domains whose mail is spam."""


class PolicyConfig(RecipientPolicy, frozen=True):
    recipients: dict[str, RecipientPolicy] = field(default_factory=dict)
    """By address or domain."""
    trusted_authserv_ids: tuple[str, ...] = ()
    """The verifiers whose `Authentication-Results` headers are believed."""
    shadow: bool = False
    """Only log what would be done."""
    unscanned: Literal["deliver", "defer"] = "deliver"
    """What becomes of mail that could not be scored."""
    subject_tag: Annotated[str, Meta(pattern=r"\A[ -~]{0,40}\Z")] = ""
    """Put before the subject of spam. It breaks DKIM signatures."""
    quarantine_days: Annotated[float, Meta(gt=0)] = 30.0
    """How long held mail is kept."""
    rejected_days: Days = 3.0
    """How long a copy of rejected mail is kept; 0 keeps none."""

    def __post_init__(self) -> None:
        if self.subject_tag and not FILTER_TAG.fullmatch(self.subject_tag):
            raise ValueError("`subject_tag` must be like [SPAM] or ***Junk***, or the filter would learn it")
        for name in self.recipients:
            if Party(name).network:
                raise ValueError(f"`recipients` takes addresses and domains, not {name!r}")

    def levels(self) -> list[RecipientPolicy]:
        return [self, *self.recipients.values()]

    def rejects(self) -> bool:
        return any(isinstance(level.reject, float) for level in self.levels())
