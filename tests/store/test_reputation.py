import time
from email.utils import formatdate

import pytest

from mailfilter.adjust.senders.known import senders_file
from mailfilter.api.errors import MailfilterError
from mailfilter.labels import provenance
from mailfilter.labels.sender_upkeep import SenderUpkeep
from tests.support.frontends import CERTAIN
from tests.support.office import ANN, BOB, DAY, Office, failing, letter, named, passing, ruled
from tests.support.site import Site

SHOP, OMAR = "offers@shop.example", "omar@northwind.example"
TRUST = 'policy.trusted_authserv_ids = ["mx.example.com"]\n'


@pytest.fixture
def office(site, monkeypatch):
    """The same state and store as `site`, which runs the commands."""
    monkeypatch.setattr(provenance, "_HISTORY_SECONDS", 0)
    site.configure(TRUST)
    return Office(site.state, site.config.store.url)


def stored(author, number=0, days_ago=0, domain=None, **headers):
    """As a mailbox has it, under the verifier's header."""
    domain = domain or author.partition("@")[2]
    results = f"Authentication-Results: mx.example.com; spf=pass smtp.mailfrom={domain}\r\n"
    return results.encode() + letter(
        author, text=f"Issue {number}.", date=formatdate(time.time() - days_ago * DAY), **headers
    )


def label(site, name, raw, user=None):
    site.run("learn", f"--{name}", "-", *(["--user", user] if user else []), stdin=raw)
    site.run("reputation", "show", "shop.example")


def standing(office, author=SHOP):
    return named(office.receive(letter(author), passing(author.partition("@")[2]), BOB))


def test_labels_give_a_proven_sender_a_reputation_until_they_are_changed_or_it_is_reset(site, office):
    label(site, "spam", stored(SHOP, domain="evil.example"))
    assert standing(office) == {}
    label(site, "spam", raw := stored(SHOP, 1))
    assert (standing(office), standing(office, "other@shop.example")) == ({"reputation": 2}, {})
    assert named(office.receive(letter(SHOP))) == {}
    label(site, "ham", raw)
    assert standing(office) == {"reputation": -2}
    assert [(row["kind"], row["ham"]) for row in site.rows("reputation", "show", SHOP)] == [("address", 1)]
    site.run("reputation", "reset", "Shop.example")
    assert site.rows("reputation", "show", "shop.example") == []
    assert standing(office) == {}
    with pytest.raises(MailfilterError, match="nothing is known of _"):
        site.run("reputation", "reset", "_")


@pytest.mark.parametrize("name", ["spam", "ham"])
def test_users_count_only_once_enough_agree(site, office, name):
    for number in range(4):
        label(site, name, stored(SHOP, number), ANN)
    label(site, name, stored(SHOP, 5), "eve@example.com")
    assert standing(office) == {}
    label(site, name, stored(SHOP, 6), "zoe@example.com")
    assert standing(office) == {"reputation": 3 if name == "spam" else -3}


def test_time_establishes_a_sender_whatever_its_scores_and_whoever_tires_of_it(site, office):
    for _ in range(5):
        assert standing(office) == {}
    office.establish(SHOP, score=CERTAIN)
    for user in ("ann", "eve", "zoe"):
        label(site, "spam", stored(SHOP, user), f"{user}@example.com")
    assert standing(office) == {"established": -1}


def test_a_rescue_shows_that_its_user_alone_is_on_the_list(site, office):
    listed = {"list_id": "<dev.lists.example>"}
    label(site, "ham", stored("a@bank.example", domain="lists.example", **listed), ANN)
    post = letter("b@bank.example", **listed), failing("bank.example", via="lists.example")
    assert [office.receive(*post, to).verdict for to in (ANN, BOB)] == ["ham", "spam"]


@pytest.mark.parametrize("by", ["label", "mailbox"])
def test_old_mail_that_nobody_verified_shows_a_list_too(site, office, by):
    listed = {"list_id": "<dev.lists.example>", "return_path": "<dev-bounces@mx.lists.example>"}
    old = [letter("a@bank.example", text=f"Post {n}.", delivered_to=ANN, **listed) for n in range(3)]
    if by == "label":
        label(site, "ham", old[0], ANN)
    else:
        site.drop(site.folder / "inbox", *old)
        site.run("reputation", "seed", site.folder / "inbox")

    def verdict(via, to):
        return office.receive(
            letter("b@bank.example", **listed), failing("bank.example", via=via), to
        ).verdict

    assert verdict("lists.example", ANN) == "ham"
    assert verdict("evil.example", ANN) == verdict("lists.example", BOB) == "spam"


def test_another_node_learns_and_forgets_with_this_one(site, office, tmp_path):
    other = Office(tmp_path / "other", site.config.store.url or f"sqlite:///{site.state}/store.sqlite")
    other.send(OMAR)
    office.known.copy_sightings()
    assert "correspondent" in named(office.receive(letter(OMAR), passing("northwind.example")))
    site.run("reputation", "reset", ANN, "--correspondents")
    other.known.copy_sightings()
    assert named(other.receive(letter(OMAR), passing("northwind.example"))) == {}


def test_a_damaged_copy_stops_no_mail_and_is_made_again(site, office):
    office.send(OMAR)
    for path in site.state.glob("published/senders*"):
        path.unlink()
    senders_file(site.state).write_bytes(b"rubbish" * 1000)
    assert site.decision(letter(OMAR), ANN).ruling.adjustments == ()
    with pytest.raises(OSError, match="not a database"):
        office.known.copy_sightings()
    office.known.copy_sightings()
    assert "claimed-correspondent" in named(site.decision(letter(OMAR), ANN))


def test_old_sightings_expire(office, monkeypatch):
    office.send(OMAR, message_id="<1@example.com>")
    later = time.time() + 100 * DAY
    monkeypatch.setattr(time, "time", lambda: later)
    office.known.expire()
    decision = office.receive(letter(OMAR, in_reply_to="<1@example.com>"))
    assert list(named(decision)) == ["claimed-correspondent"]


@pytest.mark.parametrize("by", ["command", "learner"])
def test_existing_mailboxes_seed_it(site, office, by):
    home = site.folder / "vmail/ann"
    site.drop(home / ".Gesendet/cur", letter(ANN, f"Omar Haddad <{OMAR}>", message_id="<1@example.com>"))
    site.drop(home / "cur", *(stored(SHOP, days_ago=days) for days in (30, 20, 1)), name="{}:2,S")
    site.drop(home / ".Junk/cur", *(stored("x@evil.example", days_ago=days) for days in (30, 20, 1)))
    if by == "command":
        assert "1 sent and 3 received" in site.run("reputation", "seed", home)
    else:
        site.configure(TRUST + 'learning.junk_folders = ["vmail/*/.Junk"]')
        upkeep = SenderUpkeep(site.config, office.database)
        while not site.rows("reputation", "show", SHOP):
            upkeep.step()
    assert (standing(office), standing(office, "x@evil.example")) == ({"established": -1}, {})
    assert ruled(office.receive(letter(OMAR, score=CERTAIN, references="<1@example.com>"))) == (
        "unsure",
        "reply",
    )
    assert "known-name" in named(office.receive(letter("Omar Haddad <oh@gmail.com>")))


def test_a_backup_carries_correspondents_and_what_history_proved(site, office, tmp_path):
    office.send(OMAR)
    label(site, "spam", stored(SHOP))
    site.run("backup", tmp_path / "backup")
    other = Site(tmp_path / "other")  # It trusts no verifier, so it cannot work the facts out again.
    for each in (other, other, site):
        each.run("restore", tmp_path / "backup")
        assert [row["spam"] for row in each.rows("reputation", "show", SHOP)] == [1]
        assert [(row["user"], row["messages"]) for row in each.rows("reputation", "show", OMAR)] == [
            ("", 1),
            (ANN, 1),
        ]
