"""A state folder with no daemon, worked through the command line inside the test's own process."""

import itertools
import json
import random

from click.testing import CliRunner

from mailfilter.api.errors import MailfilterError
from mailfilter.api.progress import silent
from mailfilter.cli import mailfilter
from mailfilter.cli.storing import open_node
from mailfilter.config import load_config
from mailfilter.labels.reading import read_everything
from mailfilter.mail.message import Message
from mailfilter.pipeline.parts import Parts
from mailfilter.pipeline.stages import Pipeline
from tests.support.mail import HAM, compose, ham, spam

ONE_MEMBER = '[ensemble.members.only]\nclassifier = "multinomial-nb"\nextractors = ["words"]\n'
"""Trains in a moment, for tests of what happens around a training."""


def pitch(name="Ann", code="A17K9", sender="news@letters.example", domain="letters.example", topic=0):
    """Spam in ham's words, which a model trained on `ham` and `spam` lets through."""
    chance = random.Random(topic)
    body = " ".join(
        chance.choices(HAM, k=40) + ["".join(chance.choices("bcdfgaeiou", k=7)) for _ in range(20)]
    )
    return compose(
        sender, "notes for the quarter", f"Dear {name},\n{body}\nhttps://{domain}/t/{code}\nRef {code}"
    )


class Site:
    def __init__(self, folder, config="", store=None):
        self.folder, self.state = folder, folder / "state"
        self._store = f'url = "{store}"\n' if store else ""
        self._numbers = itertools.count()
        folder.mkdir(exist_ok=True)
        self.configure(config)

    def configure(self, text="", store="", ensemble=ONE_MEMBER):
        (self.folder / "site.toml").write_text(
            f'state = "state"\n{text}\n[store]\n{self._store}{store}\n{ensemble}'
        )
        self.config = load_config(self.folder / "site.toml")

    def run(self, *arguments, stdin=None):
        """Returns the output. A failure is raised as the command raised it."""
        arguments = [*map(str, arguments), "--config", str(self.folder / "site.toml")]
        result = CliRunner().invoke(mailfilter, arguments, stdin, catch_exceptions=False)
        if result.exit_code:
            raise MailfilterError(result.output)
        return result.stdout

    def rows(self, *arguments, stdin=None):
        return [json.loads(line) for line in self.run(*arguments, "--json", stdin=stdin).splitlines()]

    def status(self):
        return self.rows("status")[0]

    def drop(self, folder, *messages, name="{}.eml"):
        """Write files into a folder, which is relative to the state. Returns the last one's path."""
        (self.state / folder).mkdir(parents=True, exist_ok=True)
        for raw in messages:
            (path := self.state / folder / name.format(next(self._numbers))).write_bytes(raw)
        return path

    def scan(self):
        node = open_node(self.config)
        read_everything(node, silent)
        node.installer.update()

    def teach(self, count=60, start=0):
        self.drop("ham", *map(ham, range(start, start + count)))
        self.drop("spam", *map(spam, range(start, start + count)))
        return self.rows("train")[0]["model"]

    def label(self, raw):
        identity = Message(raw).identity
        return next(
            (row["label"] for row in self.rows("examples", "list", "--limit=0") if row["id"] == identity),
            None,
        )

    def verdict(self, raw, *recipients):
        return self.decision(raw, *recipients).verdict

    def decision(self, raw, *recipients):
        return Pipeline(Parts(open_node(self.config).live())).judge_stored(raw, *recipients)
