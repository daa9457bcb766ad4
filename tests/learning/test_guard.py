import pytest

from mailfilter.api.errors import MailfilterError
from tests.support.mail import ham, spam
from tests.support.site import ONE_MEMBER, pitch


def held(site, why):
    before = site.status()["model"]
    with pytest.raises(MailfilterError, match=why):
        site.run("train")
    status = site.status()
    return status["model"] == before and status["last_training"]["outcome"] == "held"


def test_swapped_folders_are_held_although_they_validate_and_can_be_forced(site):
    site.teach(30)
    for old, new in (("ham", "x"), ("spam", "ham"), ("x", "spam")):
        (site.state / old).rename(site.state / new)
    assert held(site, "contradict confident verdicts")
    assert "is held" in site.run("status")
    assert site.verdict(ham(1)) == "ham"
    site.run("train", "--force")
    assert site.verdict(spam(500)) == "ham"


def test_an_inbox_in_the_spam_folder_is_held_until_it_is_forgotten(site):
    first = site.teach()
    site.run("learn", "--spam", (inbox := site.drop("inbox", *map(ham, range(100, 130))).parent))
    assert held(site, f"most of them from learn:{inbox}")
    assert site.status()["corrections"] == {"active": 0, "waiting": 30}
    site.run("examples", "forget", "--source", f"learn:{inbox}")
    assert site.rows("train")[0]["model"] > first


def test_labels_given_at_random_are_held_for_their_figures(site):
    site.teach()
    mixed = [make(number) for number in range(100, 160) for make in (ham, spam)]
    site.drop("ham", *mixed[:60])
    site.drop("spam", *mixed[60:])
    assert held(site, "contradict|out-of-fold")
    site.drop("ham", *map(ham, range(200, 260)))
    assert held(site, "out-of-fold error")


def test_filling_the_folders_in_stages_is_not_held(site):
    site.drop("ham", *map(ham, range(300)))
    site.drop("spam", *map(spam, range(10)))
    site.run("train")
    unfamiliar = [pitch(topic=topic).replace(b"e", b"3") for topic in range(100)]
    site.drop("spam", *(raw.replace(b"Subj3ct", b"Subject").replace(b"a", b"4") for raw in unfamiliar))
    site.run("train")
    site.drop("ham", *map(spam, range(900, 905)))
    assert site.teach(300, start=300) == site.status()["published"]


def test_a_failed_training_keeps_the_live_model(site):
    first = site.teach(15)
    (site.folder / "raising.py").write_text(
        "from mailfilter import hookimpl\n"
        "class Broken:\n    def fit(self, matrix, labels): raise ValueError('no luck')\n"
        "@hookimpl\ndef mailfilter_classifiers(): return {'broken': Broken}\n"
    )
    site.configure('[plugins]\nfolder = "."', ensemble=ONE_MEMBER.replace("multinomial-nb", "broken"))
    with pytest.raises(MailfilterError, match="no luck"):
        site.run("train")
    assert site.status()["model"] == first
    assert "no luck" in site.run("status")
