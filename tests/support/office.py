"""A real pipeline, store and knowledge of senders, for which each test gives the vote and the facts."""

import asyncio
import io
import time
import zipfile
from email.message import EmailMessage
from email.policy import SMTP

from mailfilter import Envelope
from mailfilter.config import load_config
from mailfilter.durations import DAY
from mailfilter.pipeline.stages import Pipeline
from mailfilter.policy.decision import Action, Fate
from mailfilter.store import sightings
from mailfilter.store.database import Database
from mailfilter.store.known_senders import KnownSenders
from tests.support.frontends import HAM, ScriptedParts

ANN, BOB = "ann@example.com", "bob@example.com"


def letter(author, to=ANN, score=HAM, text="Hello.", files=(), **headers):
    """`files` are pairs of a name and bytes. A keyword such as `list_id` is a header."""
    message = EmailMessage(SMTP)
    message.set_content(text)
    for name, content in files:
        message.add_attachment(content, "application", "octet-stream", filename=name)
    fields = {"from": author, "to": to, "subject": "Greetings", "x_score": score} | headers
    lines = [f"{name.replace('_', '-').title()}: {value}\r\n" for name, value in fields.items()]
    return "".join(lines).encode() + message.as_bytes()


def zipped(*names):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, "harmless")
    return file.getvalue()


def passing(domain):
    return dict.fromkeys(("spf:pass", "dkim:pass", "dmarc:pass"), domain)


def failing(domain, policy="reject", via=None):
    """DMARC fails. `via` is another domain that passes SPF, as a list's or a forwarder's does."""
    spf = {"spf:pass": via} if via else {"spf:fail": domain}
    return spf | {"dkim:none": "", "dmarc:fail": domain, "dmarc:policy": policy}


def unknown(domain):
    """The domain publishes no records."""
    return {"spf:none": domain, "dkim:none": "", "dmarc:none": domain}


class Office:
    def __init__(self, folder, store=None, **policy):
        policy = {
            "own_domains": ["example.com"],
            "own_people": ["Dana Whitfield <dana@example.com>"],
        } | policy
        self.config = load_config(None, {"state": folder, "store.url": store, "policy": policy})
        self.database = Database(self.config)
        self.known = KnownSenders(self.config, self.database)

    def receive(self, raw, facts=(), to=ANN, days_ago=0, strongest=Action.REJECT, **envelope):
        """Judge a message, and record what it teaches as the learner would."""
        parts = ScriptedParts(self.config, facts=dict(facts))
        parts.snapshots.refresh()
        envelope = Envelope(**{"frontend": "milter", "client": "192.0.2.1", "recipients": (to,)} | envelope)

        async def act(decision):
            return Fate.DEFERRED if decision.action is Action.DEFER else Fate.PASSED, "", decision

        decision = asyncio.run(Pipeline(parts, lambda outcome: None).run(raw, envelope, strongest, act))
        with self.database.write() as db:
            sightings.record(db, [(each, time.time() - days_ago * DAY) for each in decision.sightings])
        self.known.copy_sightings()
        return decision

    def send(self, to, user=ANN, **headers):
        """One of our users writes to `to`, which is an address or `Name <address>`."""
        address = to.rpartition("<")[2].rstrip(">")
        return self.receive(letter(user, to, **headers), (), address, user=user, sender=user)

    def establish(self, address, **headers):
        for days_ago in (40, 30, 20, 10, 5):
            self.receive(letter(address, **headers), passing(address.partition("@")[2]), days_ago=days_ago)


def ruled(decision):
    return decision.verdict, decision.reason


def named(decision):
    """Each adjustment's log-odds, by its name."""
    return {each.name: each.log_odds for each in decision.ruling.adjustments}
