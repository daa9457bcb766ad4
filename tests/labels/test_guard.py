"""The guard, on mail in which ham and spam share their words."""

import pytest

from mailfilter.admin.models import publish_held
from mailfilter.api.errors import MailfilterError
from mailfilter.api.progress import silent
from mailfilter.cli.storing import open_node
from mailfilter.training.retraining import retrain
from tests.support.overlapping_mail import STRANGE, blend, ham, spam
from tests.support.site import ONE_MEMBER


def held(site, why):
    before = site.status()["model"]
    with pytest.raises(MailfilterError, match=why):
        site.run("train")
    status = site.status()
    return status["model"] == before and status["last_training"]["outcome"] == "held"


def caught(site):
    folder = site.folder / "unseen"
    folder.mkdir(exist_ok=True)
    for number in range(60):
        (folder / f"{number}.eml").write_bytes(spam(9000 + number))
    return sum(row["verdict"] == "spam" for row in site.rows("classify", folder))


def test_swapped_folders_are_held_although_they_validate_and_can_be_forced(taught):
    taught.say(None, "ham", *map(spam, range(100)))
    taught.say(None, "spam", *map(ham, range(100)))
    assert held(taught, "learned 100 ham, and the new one only")
    assert "is held" in taught.run("status")
    assert taught.verdict(ham(1)) == "ham"
    taught.train("--force")
    assert taught.verdict(spam(500)) == "ham"


def test_an_emptied_store_does_not_replace_the_model_until_it_has_been_filled_again(taught):
    for path in taught.state.glob("store.sqlite*"):
        path.unlink()
    taught.drop("ham", *map(ham, range(200, 212)))
    taught.drop("spam", *map(spam, range(200, 212)))
    assert held(taught, "was the store emptied")
    taught.drop("ham", *map(ham, range(300, 340)))
    taught.drop("spam", *map(spam, range(300, 340)))
    assert taught.train()["facts"]["examples"] == {"ham": 52, "spam": 52}


def test_the_console_can_have_a_held_model_published_once(taught):
    for label in ("ham", "spam"):
        taught.run("examples", "forget", "--source", f"folder:{label}")
    taught.say(None, "ham", *map(ham, range(200, 212)))
    taught.say(None, "spam", *map(spam, range(200, 212)))
    assert held(taught, "emptied")
    publish_held(node := open_node(taught.config))
    assert retrain(node, "", silent).outcome == "published"
    taught.say(None, "ham", *map(spam, range(200, 212)))
    taught.say(None, "spam", *map(ham, range(200, 212)))
    assert held(taught, "wrong folder")


@pytest.mark.parametrize(("wrong", "right", "batches"), [(30, 0, 1), (4, 0, 4), (18, 40, 2)])
def test_spam_labelled_as_ham_is_set_aside_however_it_is_dripped_or_mixed(taught, wrong, right, batches):
    before = caught(taught)
    for start in range(1000, 1000 + 100 * batches, 100):
        taught.drop("ham", *map(spam, range(start, start + wrong)), *map(ham, range(start, start + right)))
        status = taught.train()
    assert wrong * batches - 7 <= status["set_aside"]["contradicted"] <= wrong * batches + 1
    assert caught(taught) >= 0.8 * before > 30


def test_a_flood_in_the_wrong_folder_is_set_aside_with_its_corrections_until_it_is_forced(taught):
    inbox = taught.say(None, "spam", *map(ham, range(1000, 1300)))
    status = taught.train()
    assert status["set_aside"]["contradicted"] >= 290
    assert status["corrections"]["active"] + status["corrections"]["waiting"] <= 10
    assert [taught.verdict(ham(number)) for number in (1000, 2000)] == ["ham", "ham"]
    assert "labels look wrong" in taught.run("status")
    assert {row["source"] for row in taught.rows("examples", "list", "--set-aside")} == {f"learn:{inbox}"}
    assert taught.train()["set_aside"] == status["set_aside"]
    assert taught.train("--force")["facts"]["examples"]["spam"] == 400
    taught.train()
    assert taught.rows("examples", "list", "--set-aside", "--source", f"learn:{inbox}") == []


def test_relabelling_by_hand_overrules_the_guard(taught):
    taught.say(None, "ham", *(blend(number, 0.9) for number in range(10)))
    assert taught.train()["set_aside"] == {"contradicted": 10}
    taught.run("examples", "relabel", taught.rows("examples", "list", "--set-aside")[0]["id"], "ham")
    assert taught.train()["facts"]["examples"]["ham"] == 101


def test_a_few_odd_labels_in_a_large_good_batch_or_alone_are_believed(taught):
    taught.say(None, "ham", *(blend(number, 0.9) for number in range(9)), *map(ham, range(1000, 1100)))
    taught.say(None, "spam", *(blend(number, 0.1) for number in range(20, 25)))
    assert taught.train()["set_aside"] == {}


def test_hard_mail_is_learned_although_the_model_leans_against_it(taught):
    taught.say(None, "spam", *(blend(number, 0.38) for number in range(14)))
    assert taught.train()["set_aside"] == {}
    assert sum(row["score"] < 0.5 for row in taught.rows("examples", "list", "--limit=14")) >= 8


def test_a_new_kind_of_spam_in_hams_words_is_learned(taught):
    kind = [ham(number, kind=STRANGE[:60]) for number in range(500, 541)]
    assert taught.verdict(kind[-1]) == "ham"
    taught.say(None, "spam", *kind[:-1])
    assert taught.train()["set_aside"] == {}
    assert taught.verdict(kind[-1]) != "ham"


def test_a_campaign_reported_many_times_counts_once(taught):
    campaign = [blend("pitch", 0.1, sender=f"seller{number}@shop.example") for number in range(13)]
    taught.say(None, "spam", *campaign[:-1])
    assert taught.train()["set_aside"] == {}
    assert taught.verdict(campaign[-1]) == "spam"


def test_catch_that_is_lost_in_small_steps_adds_up(taught):
    """Each batch is too mild to look misfiled, and is borne out by the batches before it."""
    before = caught(taught)
    for step, spamminess in enumerate((0.5, 0.55, 0.6, 0.63, 0.66, 0.69, 0.72)):
        taught.say(None, "ham", *(blend(f"{step} {number}", spamminess) for number in range(7)))
        try:
            taught.train()
        except MailfilterError as error:
            assert "earlier spam" in str(error)
    assert caught(taught) >= before / 2


def test_mending_wrong_labels_of_both_classes_is_not_held(taught):
    mistakes = range(500, 515)
    taught.say(None, "ham", *map(spam, mistakes))
    taught.say(None, "spam", *map(ham, mistakes))
    taught.train("--force")
    taught.say(None, "ham", *map(ham, mistakes))
    taught.say(None, "spam", *map(spam, mistakes))
    assert taught.train()["facts"]["examples"] == {"ham": 115, "spam": 115}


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
