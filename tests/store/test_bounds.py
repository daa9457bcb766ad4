import time

from mailfilter.store import bounds
from tests.support.mail import ham, spam


def test_the_oldest_of_the_larger_class_make_room(site):
    site.configure(store="max_examples = 30")
    site.run("learn", "--ham", site.drop("old", ham(999)))
    site.run("learn", "--spam", site.drop("bad", *map(spam, range(5))).parent)
    site.run("learn", "--ham", site.drop("good", *map(ham, range(40))).parent)
    assert site.status()["examples"] == {"ham": 25, "spam": 5}
    assert site.label(ham(999)) is None
    assert "16 examples so far, for `store.max_examples`" in site.run("status")


def test_age_drops_users_examples_but_never_the_administrators_nor_a_whole_class(site, monkeypatch, caplog):
    monkeypatch.setattr(bounds, "AGELESS", 3)
    site.drop("ham", *map(ham, range(8)))
    site.scan()
    site.run("learn", "--user", "ann", "--ham", site.drop("good", *map(ham, range(6, 12))).parent)
    site.run("learn", "--user", "ann", "--spam", site.drop("bad", ham(0), *map(spam, range(4))).parent)
    later = time.time() + 731 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    site.run("learn", "--ham", "-", stdin=ham(99))
    status = site.status()
    assert (status["examples"], site.label(ham(0))) == ({"ham": 8, "spam": 3}, "spam")
    assert status["dropped"] == {"max_age_days": 6, "max_examples": 0}
    assert "dropped 6 examples" in caplog.text


def test_one_users_share_is_capped_and_their_surplus_goes_first(site):
    section = "[learning]\nuser_allowance = 2"
    site.configure(section)
    site.teach(12)
    site.run("learn", "--user", "ann", "--spam", site.drop("flood", *map(spam, range(100, 140))).parent)
    trained = site.rows("train")[0]
    assert (trained["facts"]["examples"], trained["over_share"]) == ({"ham": 12, "spam": 16}, 36)
    site.configure(section, store="max_examples = 30")
    site.run("train")
    assert [row["spam"] for row in site.rows("examples", "sources")] == [0, 12, 6]
