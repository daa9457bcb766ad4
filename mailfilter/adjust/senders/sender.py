"""Whom a message claims to be from, and how much of that is proven."""

import re
from functools import lru_cache
from ipaddress import IPv6Network

from mailfilter.adjust.adjustment import Case
from mailfilter.adjust.parties import IpAddress, ip_address
from mailfilter.adjust.senders.names import Name, read_name
from mailfilter.api.envelope import Envelope
from mailfilter.api.facts import Facts, is_authenticated
from mailfilter.mail.domains import registered_domain
from mailfilter.mail.freemail import domain_of, organisation_of
from mailfilter.mail.lazy import lazy
from mailfilter.mail.mailings import LIST, list_name
from mailfilter.mail.message import Message

_BRACKETED = re.compile(r"<([^<>\s]{1,250})>")
_REWRITTEN = re.compile(r"srs[01][=+-]|([^+]+)\+caf_=")
"""How forwarders write the envelope sender: the Sender Rewriting Scheme, and Gmail's own form."""
_UNSETTLED = ("spf:temperror", "dkim:temperror", "dmarc:temperror")


class Sender:
    """Each property is worked out only if it is asked for."""

    def __init__(self, message: Message, envelope: Envelope, facts: Facts) -> None:
        self.message, self.envelope, self.facts = message, envelope, facts
        self.address = message.sender
        self.authenticated = bool(facts) and (is_authenticated(self.address, facts) or self._is_aligned())

    def _is_aligned(self) -> bool:
        """Whether a domain with no DMARC record would pass if it had one, as by SPF for a subdomain."""
        if "dmarc:none" not in self.facts or "from:ambiguous" in self.facts:
            return False
        return bool(self.domain) and self.domain in map(registered_domain, self.vouchers)

    @lazy
    def domain(self) -> str:
        """The registered domain of the address."""
        return domain_of(self.address)

    @lazy
    def organisation(self) -> str:
        return organisation_of(self.address)

    @lazy
    def name(self) -> Name:
        return read_name(self.message.sender_name)

    @lazy
    def client(self) -> IpAddress | None:
        return ip_address(self.envelope.client)

    @lazy
    def network(self) -> str:
        return network_of(self.client) if self.client else ""

    @lazy
    def vouchers(self) -> list[str]:
        """The domains that passed SPF or DKIM, whether or not they are the author's."""
        return f"{self.facts.get('spf:pass', '')} {self.facts.get('dkim:pass', '')}".split()

    @lazy
    def unauthenticated(self) -> bool:
        """Whether the checks ran to the end, and found nothing that vouches for the author's domain."""
        if self.authenticated or not self.facts:
            return False
        return "dmarc:fail" in self.facts or self.lacks_proof_of(self.domain)

    @lazy
    def disowned(self) -> bool:
        """Whether the author's domain says that the message is not its own. One with no records does not."""
        if not self.unauthenticated:
            return False
        failed = " ".join([self.facts.get(name, "") for name in ("spf:fail", "spf:softfail")]).split()
        doubted = "dmarc:fail" in self.facts or "from:ambiguous" in self.facts
        return doubted or self.domain in map(registered_domain, failed)

    def lacks_proof_of(self, domain: str) -> bool:
        """Whether SPF and DKIM were checked to the end, and neither vouches for this registered domain."""
        methods = {name.partition(":")[0] for name in self.facts}
        checked = "spf" in methods and ("dkim" in methods or not self.message.header("dkim-signature"))
        unsettled = [self.facts[name].split() for name in _UNSETTLED if name in self.facts]
        # A forger can make the look-ups of his own domain fail, so only the claimed one's count.
        settled = domain not in [registered_domain(host) for hosts in unsettled for host in hosts]
        return checked and settled and domain not in map(registered_domain, self.vouchers)

    @lazy
    def mailing_list(self) -> str:
        """The `List-Id` with the domain that vouches for it, since anybody can write the header."""
        name = self.vouchers and list_name(self.message).removeprefix(LIST)
        return f"{name} via {domain_of(self.vouchers[0])}" if name else ""

    @lazy
    def route(self) -> str:
        """The list or forwarder that passed the message on, as far as that can be told and proven."""
        if self.mailing_list:
            return self.mailing_list
        if "spf:pass" not in self.facts:
            return self.network  # A forwarder that keeps the envelope sender fails SPF.
        if rewritten := _REWRITTEN.match(self.envelope.sender.lower()):
            return f"{rewritten[1]}@{self.facts['spf:pass']}" if rewritten[1] else self.facts["spf:pass"]
        return ""


def sender_of(case: Case) -> Sender:
    return case.once(Sender, case.message, case.envelope, case.facts)


@lru_cache(maxsize=1024)
def network_of(client: IpAddress) -> str:
    """The /24 or /48 that the address is in."""
    if client.version == 4:
        return str(client).rpartition(".")[0] + ".0/24"
    return str(IPv6Network((int(client), 48), strict=False))


def message_ids(text: str) -> list[str]:
    return _BRACKETED.findall(text)
