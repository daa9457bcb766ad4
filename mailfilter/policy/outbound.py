"""Our own users' mail: telling it from inbound mail, and noticing an account that has been taken over."""

import logging
import re
from enum import StrEnum

from msgspec.structs import replace

from mailfilter.adjust.adjustment import Adjustment
from mailfilter.adjust.parties import ip_address
from mailfilter.api.envelope import Envelope
from mailfilter.api.errors import cause
from mailfilter.api.verdict import Verdict, VerdictReason
from mailfilter.config import Config
from mailfilter.mail.budget import Buffer
from mailfilter.mail.fields import field_pattern, header_end
from mailfilter.mail.recipients import readable
from mailfilter.metrics.senders import COMPROMISED
from mailfilter.policy.accounts import Accounts, Volume, account_of
from mailfilter.policy.decision import Action, Decision, Ruling

_TOP_BYTES = 8192
_RECEIVED = field_pattern("received")
_LOGGED_IN = re.compile(
    rb"""(?x) \ from\ [^\n]* \[ (?P<client> [^\]\n]{1,60} ) \] (?: :\d+ )? \) \r?\n
    (?: \t \(Authenticated\ sender:\ (?P<user> [^\r\n]{1,250} ) \) \r?\n | \t [(\ ] [^\n]* \n )*
    \t by\ \S+\ \( [^()\n]* \)\ with\ (?: UTF8 | E ) SMTPS?A \b"""
)
"""How Postfix's own `Received` header records a login (RFC 3848)."""

log = logging.getLogger(__name__)


class Excess(StrEnum):
    SPAM = "spam"
    BURST = "burst"


class Outbound:
    def __init__(self, config: Config) -> None:
        self._config = config.policy.outbound
        self._networks = [each.network for each in config.policy.own_networks]
        self._accounts = Accounts(config.state)

    def marked(self, envelope: Envelope, raw: Buffer) -> Envelope:
        """The envelope, with `outbound` set if the client logged in or is in `own_networks`.

        The peer never counts: it is the mail server, which brings everybody's mail.
        """
        if envelope.client and not envelope.user and (login := _login(envelope, raw)):
            return replace(envelope, user=readable(login["user"] or b""), outbound=True)
        client = ip_address(envelope.client) if self._networks else None
        if envelope.user or (client and any(client in network for network in self._networks)):
            return replace(envelope, outbound=True)
        return envelope

    def limited(self, envelope: Envelope, ruling: Ruling) -> Ruling:
        """The ruling, or a deferral if the account has passed a limit and the config says so."""
        if self._config.compromised == "alert" or ruling.action is not Action.DELIVER:
            return ruling
        account = account_of(envelope)
        try:
            volume = self._accounts.last_hour(account)
        except OSError:  # `count` reports it.
            return ruling
        if not self._excess(volume):
            return ruling
        why = Adjustment(VerdictReason.COMPROMISED, _sentence(account, volume))
        return replace(ruling, action=Action.DEFER, reason=why.name, adjustments=(*ruling.adjustments, why))

    def count(self, decision: Decision) -> None:
        """Add a message that was not deferred to its account's volume, and raise the alarm past a limit."""
        account = account_of(decision.envelope)
        sent = Volume(len(decision.envelope.recipients), int(decision.verdict is Verdict.SPAM))
        try:
            volume = self._accounts.add(account, sent)
        except OSError as error:
            log.error("cannot count outbound mail: %s", cause(error))
            return
        if excess := self._excess(volume):
            COMPROMISED.labels(excess).inc()
            if excess != self._excess(Volume(volume.recipients - sent.recipients, volume.spam - sent.spam)):
                log.warning(
                    "account may be compromised",
                    extra={"account": account, "excess": excess, **volume._asdict()},
                )

    def _excess(self, volume: Volume) -> Excess | None:
        if volume.spam >= self._config.spam_per_hour:
            return Excess.SPAM
        return Excess.BURST if volume.recipients >= self._config.recipients_per_hour else None


def _sentence(account: str, volume: Volume) -> str:
    return (
        f"The account {account} may be compromised: within an hour it wrote to {volume.recipients} "
        f"recipients, and {volume.spam} of its messages were spam."
    )


def _login(envelope: Envelope, raw: Buffer) -> re.Match[bytes] | None:
    """XFORWARD passes no login, so it is read from the header that the mail server has just written.

    A milter is not shown that header and in `mx` mode there is none, so there the top one is the sender's.
    """
    if envelope.frontend not in ("smtp", "lmtp") or envelope.unchecked_headers:
        return None
    top = bytes(raw[:_TOP_BYTES])
    if b"SMTPA" not in top and b"SMTPSA" not in top:
        return None
    field = _RECEIVED.search(top, 0, header_end(top, _TOP_BYTES))
    login = _LOGGED_IN.match(field["value"]) if field else None
    client = ip_address(envelope.client)
    return login if login and client and ip_address(readable(login["client"])) == client else None
