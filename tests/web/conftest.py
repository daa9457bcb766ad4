"""The console inside the test's own process, over a state folder with no daemon."""

import os
import re
import shutil
import time
from types import SimpleNamespace

import pytest
from jinja2 import FileSystemBytecodeCache

from mailfilter.admin.password import Password
from mailfilter.daemon import log
from mailfilter.delivery import maildir
from mailfilter.store import history
from mailfilter.store.database import Database
from mailfilter.store.record import Record
from mailfilter.web.app import create_app
from mailfilter.web.context import Console
from tests.support.hops import Hop
from tests.support.mail import compose
from tests.support.site import Site

PASSWORD = "correct horse"
CONFIG = 'web.url = "https://filter.example.org"\ndigest.sender = "postmaster@example.org"'


class Visitor:
    """A client with cookies of its own, which fills in the form token as a browser would."""

    def __init__(self, app, address):
        self.client = app.test_client()
        self.client.environ_base["REMOTE_ADDR"] = address

    def get(self, path, **options):
        return self.client.get(path, **options)

    def post(self, path, headers=None, follow=True, **fields):
        with self.client.session_transaction() as session:
            token = session.setdefault("csrf", "token")
        data = {"csrf": token, "back": "/senders"} | fields
        return self.client.post(path, data=data, headers=headers, follow_redirects=follow)

    def sign_in(self, password=PASSWORD, **options):
        return self.post("/login", password=password, follow=False, **options)


class WebSite(Site):
    def __init__(self, folder, hop, registry, templates):
        self.hop, self._registry, self._templates = hop, registry, templates
        super().__init__(folder, CONFIG)

    def configure(self, text):
        super().configure(f'{text}\n[smtp]\nnext_hop = "{self.hop.url}"\n')
        self.console = Console(self.config, self._registry)
        self.console.main_thread = SimpleNamespace(call=lambda function: function())
        self.app = create_app(self.console)
        self.app.jinja_env.bytecode_cache = self._templates

    def visitor(self, address="127.0.0.1"):
        return Visitor(self.app, address)

    def postmaster(self):
        visitor = self.visitor()
        with visitor.client.session_transaction() as session:
            session["token"] = self.console.sessions.begin()
        return visitor

    def set_password(self):
        Password(self.config).set(PASSWORD)

    def hold(self, subject, *recipients, reason="", author="news@shop.example", folder="quarantine"):
        """Put a message into the quarantine as a worker would, and return its id."""
        message_id = os.urandom(8).hex()
        stamp = f"X-Mailfilter: spam; id={message_id}{reason and '; reason=' + reason}\r\n".encode()
        origin = maildir.Origin(b"bounce@shop.example", [each.encode() for each in recipients])
        content = [stamp, compose(author, subject, "Hello")]
        maildir.write(self.state / folder, maildir.file_name(message_id), origin, content)
        return message_id

    def remember(self, *records):
        """Add history records, each given as the fields that differ from a delivered ham's."""
        usual = {"verdict": "ham", "action": "deliver", "reason": "vote", "outcome": "passed"}
        made = [Record(**usual | {"id": os.urandom(8).hex(), "time": time.time()} | each) for each in records]
        with self.console.node.database.write() as db:
            history.add(db, made)
        return made

    def delivered(self):
        """The recipients of each message that the next hop has taken."""
        return [re.findall(r"<(.*?)>", b"".join(each.rcpts).decode()) for each in self.hop.messages]


@pytest.fixture(scope="session")
def templates(tmp_path_factory):
    """Compiling the templates and making a store would otherwise take most of each test's time."""
    return FileSystemBytecodeCache(str(tmp_path_factory.mktemp("templates")))


@pytest.fixture(scope="session")
def empty_state(tmp_path_factory):
    made = Site(tmp_path_factory.mktemp("empty"))
    with Database(made.config).read():
        return made.state


@pytest.fixture
def site(tmp_path, registry, templates, empty_state):
    shutil.copytree(empty_state, tmp_path / "state")
    with Hop() as hop:
        yield WebSite(tmp_path, hop, registry, templates)


@pytest.fixture
def actions(monkeypatch):
    """The fields of each line in the log of actions."""
    lines = []
    monkeypatch.setattr(log, "write", lambda level, event, fields: lines.append(fields))
    return lines
