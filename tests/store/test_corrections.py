import pytest

from mailfilter.api.errors import MailfilterError
from mailfilter.store import corrections
from tests.support.mail import spam
from tests.support.site import pitch

COPY = pitch("Roberta Smith", "Z99Q1")


def test_only_a_contradiction_is_entered_and_forgetting_it_takes_it_out(site):
    site.teach(20)
    assert site.verdict(COPY) == "ham"
    site.run("learn", "--spam", "-", stdin=pitch())
    site.run("learn", "--spam", site.drop("again", pitch(), spam(500)).parent)
    assert site.verdict(COPY) == "spam"
    assert site.status()["corrections"] == {"active": 1, "waiting": 0}
    site.run("learn", "--forget", "-", stdin=pitch())
    assert site.verdict(COPY) == "ham"


def test_marking_a_message_again_after_a_training_keeps_its_correction(site):
    site.teach(20)
    site.run("learn", "--spam", "-", stdin=pitch())
    site.drop("spam", *(pitch(code=f"C{number}") for number in range(15)))
    site.run("train")
    site.configure("[policy]\nspam = 0.51")
    assert site.rows("classify", "-", stdin=pitch())[0]["score"] > 0.51
    before = site.status()["corrections"]
    site.run("learn", "--spam", site.drop("again", pitch()))
    assert site.status()["corrections"] == before


def test_a_correction_can_itself_be_corrected(site):
    site.teach(20)
    site.run("learn", "--spam", "-", stdin=pitch())
    site.run("learn", "--ham", "-", stdin=pitch("Carl", "B2"))
    assert site.verdict(COPY) == "ham"


def test_a_users_correction_is_their_own_until_three_agree(site):
    site.teach(20)
    for name in ("ann", "bob", "cat"):
        assert site.verdict(COPY, f"{name}@example.com") == "ham"
        site.run("learn", "--spam", "-", "--user", f"{name}@example.com", stdin=pitch(name))
        assert site.verdict(COPY, f"{name}@example.com") == "spam"
    assert site.verdict(COPY, "dan@example.com") == "spam"


def test_a_burst_waits_for_the_guard_and_one_campaign_gets_through(site):
    site.teach()
    site.drop("spam", *(pitch(code=f"C{number}") for number in range(80)))
    site.scan()
    assert site.status()["corrections"] == {"active": 0, "waiting": 80}
    assert site.verdict(COPY) == "ham"
    assert site.rows("train")[0]["corrections"]["waiting"] == 0
    assert site.verdict(COPY) == "spam"


def test_the_table_is_bounded_and_keeps_the_newest(site, monkeypatch):
    monkeypatch.setattr(corrections, "LIMIT", 2)
    site.teach(20)
    for topic in range(3):
        site.run("learn", "--spam", "-", stdin=pitch(topic=topic))
    assert [site.verdict(pitch("Bob", topic=topic)) for topic in range(3)] == ["ham", "spam", "spam"]


def test_rollback_clears_the_table_and_holds_until_released(site):
    first = site.teach(20)
    with pytest.raises(MailfilterError, match="no earlier model"):
        site.run("rollback")
    site.teach(5, start=20)
    site.run("learn", "--spam", "-", stdin=pitch())
    site.run("rollback")
    assert site.verdict(COPY) == "ham"
    with pytest.raises(MailfilterError, match="rollback holds"):
        site.run("train")
    assert site.status()["model"] == first
    site.run("rollback", "--release")
    assert site.rows("train")[0]["model"] > first
