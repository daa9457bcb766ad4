import shutil

import pytest

from tests.support import overlapping_mail
from tests.support.site import Site

LINEAR = """[ensemble.members.only]
classifier = { name = "ridge", intercept = false }
extractors = ["wordpairs"]
weighting = "log-tfidf"
"""
"""As quick as one member can be, and like the default ensemble it learns any label by heart."""


class TaughtSite(Site):
    """A site whose administrator has taught 100 ham and 100 spam that share their words."""

    def configure(self, text="", store="", ensemble=LINEAR):
        super().configure(text, store, ensemble)

    def train(self, *options):
        return self.rows("train", *options)[0]

    def say(self, user, label, *messages):
        """Label messages in one batch, as a user, or with None as the administrator."""
        folder = self.drop(f"batch{next(self._numbers)}", *messages).parent
        self.run("learn", f"--{label}", folder, *(["--user", f"{user}@example.com"] if user else []))
        return folder

    def crowd(self):
        """Three more users each report a spam, so that the site is not one of two mailboxes."""
        for number, user in enumerate(("uma", "vic", "wes")):
            self.say(user, "spam", overlapping_mail.blend(f"crowd{number}", 0.9))


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture(scope="session")
def taught_state(tmp_path_factory):
    first = TaughtSite(tmp_path_factory.mktemp("taught"))
    for label, make in (("ham", overlapping_mail.ham), ("spam", overlapping_mail.spam)):
        first.drop(label, *map(make, range(100)))
    first.train()
    return first.state


@pytest.fixture
def taught(tmp_path, taught_state):
    """The files that taught it are left behind, since a new node would read them all again."""
    shutil.copytree(taught_state, tmp_path / "state", ignore=shutil.ignore_patterns("*.eml"))
    return TaughtSite(tmp_path)
