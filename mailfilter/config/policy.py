"""The [policy] section."""

import ipaddress
import re
from contextlib import suppress
from typing import Annotated, Literal, Self

from msgspec import Meta, field

from mailfilter.config.section import Section
from mailfilter.config.serving import Count, Peers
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


class Person(str):
    """`Name <address>`."""

    name: str
    address: str

    def __new__(cls, text: str) -> Self:
        self = super().__new__(cls, text)
        if not (
            match := re.fullmatch(r'\s*"?([^<>"]*[^\W_][^<>"]*)"?\s*<([^<>\s]+@[^<>\s]+)>\s*', self[:400])
        ):
            raise ValueError(
                f"Expected a name and an address, as in 'Ann Lee <ann@example.com>', got {text!r}"
            )
        self.name, self.address = match[1].strip(), match[2].lower()
        return self


class Conditions(Section, frozen=True):
    """All that are given must hold. In a list one entry is enough, except in `facts`."""

    client: tuple[Party, ...] = ()
    """Networks, or domains of the client's confirmed name."""
    sender: tuple[Party, ...] = ()
    """`From` or the envelope sender. Where a match spares the message, the sender must be authenticated."""
    recipient: tuple[Party, ...] = ()
    helo: tuple[str, ...] = ()
    """Patterns, like the next four: `*` stands for any text and `?` for one character."""
    user: tuple[str, ...] = ()
    headers: dict[str, str | tuple[str, ...]] = field(default_factory=dict)
    attachment_name: tuple[str, ...] = ()
    attachment_type: tuple[str, ...] = ()
    facts: tuple[str, ...] = ()
    """Each is a fact's name, or `NAME=PATTERN` for one of its values."""
    score_from: Annotated[float, Meta(ge=0, le=1)] | None = None
    score_below: Score | None = None

    def __post_init__(self) -> None:
        if all(getattr(self, name) in (None, (), {}) for name in Conditions.__struct_fields__):
            raise ValueError("there is no condition, so every message would match")
        for party in (*self.sender, *self.recipient):
            if party.network:
                raise ValueError(f"{party} is a network, which belongs under `client`")


class RuleConfig(Conditions, frozen=True, kw_only=True):
    name: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9_.-]{0,59}\Z")]
    action: Literal["deliver", "defer", "tag", "quarantine", "reject"]
    outbound: bool = False
    """True applies the rule to our own users' mail instead of to inbound mail."""
    unless: Conditions | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.outbound and self.action in ("tag", "quarantine"):
            raise ValueError("outbound mail is never tagged or held; `reject` tells its sender")


class OutboundConfig(Section, frozen=True):
    spam: Literal["deliver", "reject"] = "deliver"
    """What becomes of a user's message that is judged to be spam."""
    spam_per_hour: Count = 10
    """An account that has sent this much spam within an hour counts as compromised."""
    recipients_per_hour: Count = 1000
    """So does one that has written to this many recipients."""
    compromised: Literal["alert", "defer"] = "alert"
    """Whether such an account's further mail is also deferred."""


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
    forwarders: tuple[Party, ...] = ()
    """Networks, and proven senders and domains, that pass other people's mail on and so break its proofs."""


class PolicyConfig(RecipientPolicy, frozen=True):
    recipients: dict[str, RecipientPolicy] = field(default_factory=dict)
    """By address or domain."""
    own_domains: tuple[Party, ...] | None = None
    """Our domains, which mail from outside must not forge. Unset, they are `smtp.domains`."""
    own_people: tuple[Person, ...] = ()
    """People whose names a stranger must not use. Give a name once for each of its addresses."""
    own_networks: tuple[Peers, ...] = ()
    """Clients whose mail is outbound even without a login."""
    rules: tuple[RuleConfig, ...] = ()
    """The first one that matches decides."""
    outbound: OutboundConfig = field(default_factory=OutboundConfig)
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
        for domain in self.own_domains or ():
            if domain.network or "@" in domain:
                raise ValueError(f"`own_domains` takes domains, not {domain!r}")
        names = [rule.name for rule in self.rules]
        if twice := {name for name in names if names.count(name) > 1}:
            raise ValueError(f"two rules are named {twice.pop()}")
        for name in self.recipients:
            if Party(name).network:
                raise ValueError(f"`recipients` takes addresses and domains, not {name!r}")

    def levels(self) -> list[RecipientPolicy]:
        return [self, *self.recipients.values()]

    def rejects(self) -> bool:
        actions = self.outbound.spam, *(rule.action for rule in self.rules)
        return "reject" in actions or any(isinstance(level.reject, float) for level in self.levels())
