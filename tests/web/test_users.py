"""Digests, and what a user can do with the link in theirs."""

import email
import email.policy
import os
import re
import time

import pytest

from mailfilter.admin import links
from mailfilter.api.errors import ConfigError, MailfilterError
from mailfilter.labels import label_queue
from mailfilter.policy.ruling import GTUBE
from tests.support.hops import HANG_UP
from tests.support.mail import compose

ANN, BEN = "ann@example.org", "ben@example.org"


def page_of(site, user):
    return links.link_for(site.config, user).removeprefix(site.config.web.url)


def digests(site):
    """Run the command, and return the digests that it sent, by their recipient."""
    site.hop.messages.clear()
    site.run("quarantine", "digest")
    mails = [email.message_from_bytes(each.content, policy=email.policy.SMTP) for each in site.hop.messages]
    return {to: mail.get_content() for (to,), mail in zip(site.delivered(), mails, strict=True)}


def test_no_digest_is_sent_unless_configured(site):
    site.configure("")
    site.hold("Offer", ANN)
    with pytest.raises(ConfigError, match=r"`sender` is set under \[digest\]"):
        site.run("quarantine", "digest")
    assert not site.hop.connections


def test_each_user_is_told_once_of_their_own_held_mail(site):
    site.hold("For both", "Ann+shop@Example.org", ANN, BEN)
    site.hold("For Ben", BEN)
    site.hold("Refused", ANN, folder="rejected")
    assert f"{BEN}  2 new  would be sent" in site.run("quarantine", "digest", "--dry-run")
    sent = digests(site)
    assert {user: re.findall(r"For \w+|Refused", text) for user, text in sent.items()} == {
        ANN: ["For both"],
        BEN: ["For Ben", "For both"],
    }
    assert BEN not in sent[ANN]
    path = re.search(r"https://filter.example.org(\S+)", sent[ANN])[1]
    assert f"Mail held for {ANN}" in site.visitor().get(path).text
    assert digests(site) == {}
    site.hold("Later", ANN)
    ((user, text),) = digests(site).items()
    assert user == ANN and "Later" in text and "For both" not in text


def test_a_digest_that_was_not_taken_is_sent_the_next_time(site):
    site.hold("Offer", ANN, BEN)
    site.hop.answers["RCPT TO:<ann"] = ["451 4.3.0 Later"]
    with pytest.raises(MailfilterError, match="tried again"):
        site.run("quarantine", "digest")
    assert site.delivered() == [[BEN]]
    assert list(digests(site)) == [ANN]


def test_an_odd_address_costs_nobody_else_their_digest(site):
    site.hold("Offer", '"a:b, <c"@example.org', "(a@example.org", "a@", "jörg@example.org", "zoe@example.org")
    assert list(digests(site)) == ["jörg@example.org", "zoe@example.org"]


def test_strangers_and_skipped_addresses_get_no_digest(site):
    site.configure(
        'web.url = "http://localhost"\npolicy.own_domains = ["example.org"]\n'
        'digest = { sender = "p@example.org", skip = ["all@example.org"] }'
    )
    site.hold("Offer", ANN, "All@example.org", "somebody@example.com")
    assert list(digests(site)) == [ANN]


def test_a_subject_cannot_put_a_link_or_a_line_into_a_digest(site):
    subject = "=?utf-8?q?Gr=C3=BC=C3=9Fe=0D=0ARelease_at_https://bad.example/x?="
    site.hold(subject, ANN, author="<www.bad.example/@a.example>")
    text = digests(site)[ANN]
    assert "Grüße Release at" in text and "bad.example" not in text
    assert len(re.findall("https?://", text)) == 1


def test_a_link_expires_cannot_be_altered_and_opens_no_console_page(site, monkeypatch):
    path, visitor = page_of(site, ANN), site.visitor()
    assert visitor.get(path).status_code == 200
    assert visitor.get("/quarantine").status_code == 303
    forged = page_of(site, BEN).rpartition(".")[0] + "." + path.rpartition(".")[2]
    assert [visitor.get(each).status_code for each in (forged, path[:-5], "/my/é")] == [403] * 3
    later = time.time() + 7 * 86400 + 60
    monkeypatch.setattr(time, "time", lambda: later)
    assert visitor.get(path).status_code == 403


def test_following_every_link_changes_nothing(site):
    held, path, scanner = site.hold("Offer", ANN), page_of(site, ANN), site.visitor()
    targets = re.findall(r'(?:href|action)="(/my/.*?)"', scanner.get(path).text)
    assert f"{path}/{held}" in targets
    for target in targets:
        assert scanner.get(f"{target}?do=release").status_code == 200
    assert not site.delivered() and not label_queue.waiting(site.config)


def test_a_user_releases_once_only_to_themselves_and_teaches_as_themselves(site, actions):
    held, path, ann = site.hold("Offer", "Ann+shop@example.org", BEN), page_of(site, ANN), site.visitor()
    assert BEN not in ann.get(path).text + ann.get(f"{path}/{held}").text
    assert "Nothing is held" in ann.post(f"{path}/{held}", do="release", back=path).text
    assert "no longer held" in ann.post(f"{path}/{held}", do="release", back=path).text
    assert site.delivered() == [["Ann+shop@example.org"]]
    assert "Offer" in site.visitor().get(page_of(site, BEN)).text
    assert [label_queue.read(each).source for each in label_queue.waiting(site.config)] == [f"user:{ANN}"]
    assert {"action": "release", "by": f"user:{ANN}", "id": held}.items() <= actions[1].items()


@pytest.mark.parametrize(
    "how",
    [
        {"to": BEN},
        {"to": "joann@example.org"},
        {"folder": "rejected"},
        {"reason": "virus"},
        {"reason": "rule:legal"},
        {"reason": "block-list"},
    ],
    ids=str,
)
def test_a_user_neither_reads_nor_releases_what_is_not_theirs_to_release(site, how):
    how = dict(how)
    held, path, ann = site.hold("Secret", how.pop("to", ANN), **how), page_of(site, ANN), site.visitor()
    page = ann.get(path).text
    assert ("Secret" in page) == ("reason" in how) and 'value="release"' not in page
    assert ann.get(f"{path}/{held}").status_code == 404
    for wish in ("release", "always"):
        assert "notice bad" in ann.post(f"{path}/{held}", do=wish, back=path).text
    assert not site.delivered() and not site.rows("preferences", "list")


def test_a_rule_for_one_recipient_is_not_hidden_by_anothers_reason(site):
    site.configure(f'[policy]\nquarantine = 0.5\nrecipients."{BEN}".block = ["shop.example"]')
    raw = compose("news@shop.example", "Offer", GTUBE)
    assert (site.decision(raw, ANN).reason, site.decision(raw, ANN, BEN).reason) == ("gtube", "block-list")


def test_always_and_never_are_the_users_own_and_can_be_undone(site):
    liked, disliked = (
        site.hold("Offer", ANN, author=f"{name}@shop.example") for name in ("liked", "disliked")
    )
    nameless = site.hold("Offer", ANN, author="<@shop.example>")
    path, ann = page_of(site, ANN), site.visitor()
    for held, wish in ((liked, "always"), (disliked, "never"), (nameless, "never")):
        ann.post(f"{path}/{held}", do=wish, back=path)
    assert site.delivered() == [[ANN]]
    assert [(row["user"], row["sender"], row["wish"]) for row in site.rows("preferences", "list")] == [
        (ANN, "disliked@shop.example", "never"),
        (ANN, "liked@shop.example", "always"),
    ]
    raw = compose("disliked@shop.example", "Again", "Hello")
    assert (site.verdict(raw, ANN), site.verdict(raw, BEN)) == ("spam", "unscanned")
    ann.post(path, sender="disliked@shop.example", back=path)
    assert site.verdict(raw, ANN) == "unscanned"
    assert "liked@shop.example" in site.postmaster().get(f"/learning/preferences?user={ANN}").text


def test_mail_stays_held_when_the_next_hop_fails(site):
    held, path = site.hold("Offer", ANN), page_of(site, ANN)
    site.hop.answers["greeting"] = HANG_UP
    page = site.visitor().post(f"{path}/{held}", do="release", back=path).text
    assert "try again later" in page and "Offer" in page and "127.0.0.1" not in page


def test_a_page_forgets_each_recipient_who_has_released_a_message(site):
    users = [f"{name}@example.org" for name in ("ann", "ben", "cy", "di", "ed")]
    held, visitor = site.hold("Offer", *users), site.visitor()
    (file,) = site.state.glob("quarantine/new/*")
    os.link(file, first := site.folder / "first")
    for user in users[:-1]:
        path = page_of(site, user)
        assert "Offer" in visitor.get(path).text
        visitor.post(f"{path}/{held}", do="release", follow=False)
        first.write_bytes(file.read_bytes())  # A file system may give the new file its former inode.
        file.unlink()
        os.link(first, file)
        assert "Nothing is held" in visitor.get(path).text
    assert re.findall(r"\w+@example.org", site.postmaster().get("/quarantine").text) == users[-1:]
