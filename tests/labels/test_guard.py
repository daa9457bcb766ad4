import random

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
    assert held(site, "contradict the live model and overturn")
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


@pytest.mark.parametrize("wrong", [{"ham": spam}, {"spam": ham}, {"ham": spam, "spam": ham}])
def test_a_small_model_is_not_overrun_by_mail_in_the_wrong_folder(site, wrong):
    site.teach(12)
    for folder, make in wrong.items():
        site.drop(folder, *map(make, range(100, 400)))
    assert held(site, "overturn")


@pytest.mark.parametrize("count", [6, 15])
def test_mending_wrong_labels_of_both_classes_is_not_held(site, count):
    site.configure(ensemble="")  # the default members learn wrong labels by heart
    mistakes = range(500, 500 + count)
    site.drop("ham", *map(spam, mistakes))
    site.drop("spam", *map(ham, mistakes))
    first = site.teach(200)
    site.drop("ham", *map(ham, mistakes))
    site.drop("spam", *map(spam, mistakes))
    assert site.rows("train")[0]["model"] > first


def test_a_few_of_the_models_mistakes_in_each_class_are_not_held(site):
    first = site.teach(200)
    site.drop("spam", *(pitch(topic=topic) for topic in range(6)))
    site.drop("ham", *map(spam, range(500, 506)))
    assert site.rows("train")[0]["model"] > first


def test_a_new_kind_of_spam_reported_a_few_dozen_times_is_not_held(site):
    first = site.teach()
    jargon = [f"zorp{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
    kind = [
        ham(number) + " ".join(random.Random(number).sample(jargon, 20)).encode()
        for number in range(500, 540)
    ]
    assert {site.verdict(raw) for raw in kind[:5]} == {"ham"}
    site.drop("spam", *kind)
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
