"""Who we are, and who forwards to us, as the config says."""

from mailfilter.adjust.parties import PartyList, is_private
from mailfilter.adjust.senders.names import read_name
from mailfilter.adjust.senders.sender import Sender
from mailfilter.config import Config
from mailfilter.config.policy import Party, Person
from mailfilter.mail.freemail import domain_of
from mailfilter.mail.recipients import mailbox, names_of

_THIS_HOST = ("127.0.0.1", "::1")


class Ourselves:
    def __init__(self, config: Config) -> None:
        policy = config.policy
        domains = config.smtp.domains if policy.own_domains is None else policy.own_domains
        self._domains = frozenset(domain.lower() for domain in domains)
        self.registered_domains = sorted({domain_of(domain) for domain in self._domains} - {""})
        self.people: dict[str, Person] = {read_name(each.name).person: each for each in policy.own_people}
        self.people_by_address = {mailbox(each.address): each for each in policy.own_people}
        self._checks_itself = bool(config.dns.resolvers)
        self._forwarders = PartyList(list(policy.forwarders))
        self._forwarders_of = {
            str(Party(name)): PartyList(list(level.forwarders))
            for name, level in policy.recipients.items()
            if level.forwarders
        }

    def owns(self, address: str) -> bool:
        """Whether the address is in one of our domains or their subdomains."""
        return bool(self._domains) and not self._domains.isdisjoint(names_of(address))

    def is_inside(self, sender: Sender) -> bool:
        """Whether the client is this host or on a private network, where SPF is bound to fail.

        Such mail comes from cron, a printer, fetchmail or a gateway. A verifier passes over its own host by
        itself, so what it does report of that host is believed.
        """
        if (client := sender.client) is None:
            return False
        if str(client) in _THIS_HOST:
            return self._checks_itself or "dmarc:fail" not in sender.facts
        return is_private(client)

    def has_forwarder(self, sender: Sender, recipient: str) -> bool:
        """Whether the message came through one of the configured `forwarders`."""
        own = [self._forwarders_of[name] for name in names_of(recipient) if name in self._forwarders_of]
        if not (self._forwarders or own):
            return False
        proven = [*sender.vouchers, sender.envelope.client_name.lower()]
        proven += [sender.envelope.sender.lower()] if "spf:pass" in sender.facts else []
        return any(parties.entry_for(sender.client, proven) for parties in (self._forwarders, *own))
