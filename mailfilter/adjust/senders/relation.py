"""What the sender of a message is to one of its recipients."""

import re

from mailfilter.adjust.adjustment import Case
from mailfilter.adjust.senders.known import Known
from mailfilter.adjust.senders.ourselves import Ourselves
from mailfilter.adjust.senders.sender import sender_of
from mailfilter.adjust.senders.sightings import SITE, Kind, own_id
from mailfilter.mail.freemail import domain_of
from mailfilter.mail.lazy import lazy
from mailfilter.mail.recipients import mailbox, user_names

_POSTING_ADDRESS = re.compile(r"<mailto:([^<>?\s]{1,250})")
_USUAL_TIMES = 3
"""A list or forwarder is in use once it has brought the recipient this many messages that were not forged."""
_WEEK = 7
_ALWAYS_TIMES = 5


class Relation:
    """Each property is looked up only if it is asked for."""

    def __init__(self, case: Case, recipient: str, ourselves: Ourselves, known: Known) -> None:
        sender = sender_of(case)
        self.sender, self.ourselves, self.known, self.once = sender, ourselves, known, case.once
        self.recipient = mailbox(recipient) or "the recipient"
        self.address = mailbox(sender.address)
        self.ours = ourselves.owns(sender.address)

    def wrote_to(self, name: str) -> bool:
        """Whether the recipient has written to this address or organisation."""
        return bool(name and self.known.seen(Kind.WROTE_TO, self.recipient, name))

    @lazy
    def correspondent(self) -> bool:
        """Whether the recipient has written to the address that the message claims."""
        return self.address != self.recipient and self.wrote_to(self.address)

    @lazy
    def credible(self) -> bool:
        """Whether nothing speaks against the claimed address. It need not be proven."""
        if not (self.sender.disowned or self.lapsed):
            return True
        return self.ourselves.is_inside(self.sender) or self.passed_on

    @lazy
    def familiar(self) -> bool:
        """Whether anybody here has written to the sender, or the sender has long authenticated here."""
        if self.credible and self.known.seen(Kind.WROTE_TO, SITE, self.address):
            return True
        if not self.sender.authenticated:
            return False
        ham, spam = self.known.labelled(Kind.ADDRESS, SITE, self.address)
        return ham > spam or (not spam and self.known.established(Kind.ADDRESS, self.address))

    @lazy
    def lapsed(self) -> bool:
        """Whether the sender's domain always authenticated until this week, and now does not."""
        if not self.sender.unauthenticated:
            return False
        domain = self.address.rpartition("@")[2]
        passes = self.known.seen(Kind.DOMAIN, SITE, domain)
        if not passes or passes.times < _ALWAYS_TIMES:
            return False
        lapses = self.known.seen(Kind.LAPSE, SITE, domain)
        return not lapses or (lapses.days < _WEEK and (passes.established or lapses.times < passes.times))

    @lazy
    def passed_on(self) -> bool:
        """Whether it came through a forwarder or list that the recipient is known to use."""
        sender = self.sender
        if self.ourselves.has_forwarder(sender, self.recipient) or self.posts_to_list or self._is_own_post():
            return True
        if not sender.route:
            return False
        owners = {*user_names(self.recipient), SITE}
        if any(self.known.labelled(Kind.ROUTE, owner, sender.route)[0] for owner in owners):
            return True
        seen = self.known.seen(Kind.ROUTE, self.recipient, sender.route)
        # A few harmless messages sent beforehand must not be enough to forge our own people.
        return seen is not None and seen.times >= _USUAL_TIMES and (seen.days >= _WEEK or not self.ours)

    @lazy
    def posts_to_list(self) -> bool:
        """Whether it is proven to come from a mailing list that the recipient has written to."""
        posting = _POSTING_ADDRESS.search(self.sender.message.header("list-post")[:1000].lower())
        if not posting or domain_of(posting[1]) not in map(domain_of, self.sender.vouchers):
            return False
        return self.wrote_to(mailbox(posting[1]))

    def _is_own_post(self) -> bool:
        """Whether one of our users sent this very message lately, and it has come back."""
        sent = (self.known.seen(Kind.SENT, self.address, each) for each in own_id(self.sender.message))
        return any(seen and seen.days < _WEEK for seen in sent)
