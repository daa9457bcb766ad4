"""Which of users' labels train the common model, on mail in which ham and spam share their words."""

import time

import pytest

from mailfilter.api.progress import silent
from mailfilter.scoring.calls import direct
from mailfilter.store import history
from mailfilter.store.database import Database
from mailfilter.store.record import Record
from mailfilter.training import vetting
from mailfilter.training.second_opinion import SecondOpinion
from tests.labels.conftest import LINEAR
from tests.support.overlapping_mail import STRANGE, alert, blend, ham, newsletter, spam

ZOE = "zoe@example.com"


def score(site, raw):
    return site.decision(raw, ZOE).result.score


def test_honest_reports_and_rescues_train_the_common_model(taught):
    for number, user in enumerate(("ann", "bob", "cat")):
        taught.say(user, "spam", *(blend(f"{user}{each}", 0.75) for each in range(4)))
        taught.say(user, "ham", blend(number, 0.52))
    assert taught.train()["facts"]["examples"] == {"ham": 103, "spam": 112}


@pytest.mark.parametrize("crowded", [False, True])
def test_a_junked_newsletter_and_a_tidied_alert_change_nothing_for_others(taught, crowded):
    if crowded:
        taught.crowd()
        taught.train()
    before = [score(taught, raw) for raw in (newsletter(9), alert(9))]
    taught.say("bob", "spam", *map(newsletter, range(5)))
    taught.say("ann", "spam", alert(1))
    assert sum(taught.train()["set_aside"].values()) == 6
    assert [score(taught, raw) for raw in (newsletter(9), alert(9))] == pytest.approx(before, abs=0.02)
    assert taught.verdict(newsletter(9), "bob@example.com") == "spam"


def test_a_newsletter_that_leans_a_little_towards_spam_is_still_left_to_taste(taught):
    taught.crowd()
    taught.say("bob", "spam", newsletter(0, spamminess=0.52))
    assert taught.train()["set_aside"] == {"not-borne-out": 1}


def test_mail_that_only_the_second_opinion_takes_for_spam_needs_more_than_a_lean(taught):
    """The site's own model is made to read only HTML, of which there is none, so it is in doubt."""
    taught.configure(ensemble=LINEAR.replace("wordpairs", "html"))
    taught.crowd()
    taught.train("--force")
    taught.say("ann", "spam", blend("code", 0.64), blend("pitch", 0.9))
    assert taught.train()["set_aside"] == {"not-borne-out": 1}


def test_a_new_kind_of_spam_trains_once_other_users_report_it_too(taught):
    taught.crowd()
    kind = [blend(number, 0.4, kind=STRANGE[:90]) for number in range(13)]
    taught.say("ann", "spam", *kind[:2])
    assert taught.train()["set_aside"] == {"not-borne-out": 2}
    for number, user in enumerate(("bob", "cat", "dan", "eve", "fay"), 1):
        taught.say(user, "spam", *kind[2 * number : 2 * number + 2])
    assert taught.train()["set_aside"] == {}
    assert taught.verdict(kind[-1], ZOE) == "spam"


def test_a_user_cannot_bear_themselves_out_under_two_names(taught):
    taught.crowd()
    kind = [blend(number, 0.4, kind=STRANGE[:90]) for number in range(12)]
    taught.say("ann", "spam", *kind[:6])
    taught.run("learn", "--user", "ann", "--spam", taught.drop("bare", *kind[6:]).parent)
    assert sum(taught.train()["set_aside"].values()) == 12


def test_a_careless_user_is_set_aside_whole_and_holds_nobody_up(taught):
    taught.crowd()
    taught.say("bin", "spam", *map(ham, range(500, 530)), *map(spam, range(500, 510)))
    taught.say("mad", "ham", *map(spam, range(600, 630)))
    status = taught.train()
    assert status["set_aside"] == {"doubtful-source": 70}
    assert status["facts"]["examples"] == {"ham": 100, "spam": 103}
    assert {"source": "user:mad@example.com", "ham": 30, "spam": 0, "set_aside": 30} in taught.rows(
        "examples", "sources"
    )
    assert taught.rows("examples", "list", "--doubtful")[0]["set_aside"] == "doubtful-source"


def test_a_careless_user_bears_nobody_out(taught):
    taught.crowd()
    kind = [blend(number, 0.4, kind=STRANGE[:90]) for number in range(22)]
    taught.say("bin", "spam", *map(ham, range(500, 530)), *kind[:20])
    taught.say("ann", "spam", *kind[20:])
    assert taught.train()["set_aside"] == {"doubtful-source": 50, "not-borne-out": 2}


def test_a_user_who_is_no_witness_changes_nobody_elses_hearing(registry):
    honest = [(blend(number, 0.5), True) for number in range(8)]
    trusted = [(make(number), make is spam) for number in range(30) for make in (ham, spam)]
    users, witnesses = [f"user{number}" for number in range(8)], range(6)

    def places(*others):
        labelled = [*honest, *((ham(900), True) for _ in others), *trusted]
        return SecondOpinion(labelled, registry, silent, direct).spamminess([*users, *others], witnesses)[:8]

    assert places("careless") == pytest.approx(places(), abs=1e-4)


def test_old_labels_in_a_large_store_keep_the_result_of_their_hearing(taught, monkeypatch):
    taught.say("bin", "spam", *map(ham, range(500, 530)))
    taught.crowd()
    assert taught.train()["set_aside"] == {"doubtful-source": 30}
    monkeypatch.setattr(vetting, "_AT_ONCE", 100)
    taught.say("ann", "spam", *(blend(number, 0.9) for number in range(100)))
    assert taught.train()["set_aside"] == {"doubtful-source": 30}


def test_one_wrong_rescue_is_set_aside(taught):
    taught.crowd()
    taught.say("ann", "ham", blend(1, 0.9))
    assert taught.train()["set_aside"] == {"not-borne-out": 1}


def test_an_earlier_label_stands_where_a_users_later_one_is_set_aside(taught):
    taught.crowd()
    taught.say("mad", "spam", *map(ham, range(40)))
    taught.say("mad", "ham", blend("crowd0", 0.9))
    assert taught.train()["facts"]["examples"] == {"ham": 100, "spam": 103}


def test_it_takes_three_users_to_speak_for_a_sender(taught):
    taught.crowd()
    for start, user in ((0, "ann"), (10, "bob")):
        taught.say(user, "spam", *map(newsletter, range(start, start + 2)))
    assert taught.train()["set_aside"] == {"not-borne-out": 4}
    taught.say("cat", "spam", *map(newsletter, range(20, 22)))
    assert taught.train()["set_aside"] == {}


@pytest.mark.parametrize("keepers", [[None], ["uma", "vic", "wes", "xia"]])
def test_a_sender_that_most_people_keep_is_not_junked_by_the_few(taught, keepers):
    for number, keeper in enumerate(keepers):
        taught.say(keeper, "ham", newsletter(100 + number))
    taught.train()
    for user in ("ann", "bob", "cat"):
        taught.say(user, "spam", *map(newsletter, range(2)))
    assert taught.verdict(newsletter(0), ZOE) != "spam"
    assert taught.train()["set_aside"] == {"kept-sender": 2}
    assert "spam" not in [taught.verdict(newsletter(number), ZOE) for number in (0, 9)]
    assert taught.verdict(newsletter(9), "cat@example.com") == "spam"


@pytest.mark.parametrize(
    ("readers", "subjects", "days", "kept"),
    [(9, 5, 0, True), (9, 1, 8, True), (9, 1, 0, False), (1, 5, 8, False)],
)
def test_history_shows_whether_a_sender_is_established_and_most_keep_it(
    taught, readers, subjects, days, kept
):
    users = ["ann", "bob", "cat"]
    recipients = tuple(f"{user}@example.com" for user in [*users, *range(readers)])
    known = {"author": "weekly@news.example", "recipients": recipients}
    records = [
        Record(
            f"a{n}",
            time.time() - n * days * 86400 / 4,
            "ham",
            "deliver",
            "vote",
            subject=str(n % subjects),
            **known,
        )
        for n in range(5)
    ]
    with Database(taught.config).write() as db:
        history.add(db, records)
    for user in users:
        taught.say(user, "spam", *map(newsletter, range(2)))
    assert (taught.verdict(newsletter(0), ZOE) != "spam") is kept
    assert taught.train()["set_aside"] == ({"kept-sender": 2} if kept else {})


def test_one_or_two_mailboxes_teach_everything_with_no_setting(site):
    for user, numbers in (("ann", range(150)), ("bob", range(150, 250))):
        for label, make in (("ham", ham), ("spam", spam)):
            folder = site.drop(user + label, *map(make, numbers)).parent
            site.run("learn", "--user", user, f"--{label}", folder)
    site.run("learn", "--user", "ann", "--spam", site.drop("odd", alert(1), newsletter(1)).parent)
    trained = site.rows("train")[0]
    assert (trained["facts"]["examples"], trained["over_share"]) == ({"ham": 250, "spam": 252}, 0)


def test_a_lone_user_can_teach_a_new_kind_of_spam_beside_the_administrators_corpus(taught):
    taught.say("ann", "spam", *(blend(number, 0.4, kind=STRANGE[:90]) for number in range(12)))
    assert taught.train()["set_aside"] == {}


def test_a_lone_users_newsletters_do_not_bear_each_other_out(taught):
    bulk = {"kind": STRANGE[:90], "headers": "List-Unsubscribe: <mailto:leave@news.example>\n"}
    taught.say("ann", "spam", *(blend(number, 0.4, **bulk) for number in range(12)))
    assert taught.train()["set_aside"] == {"doubtful-source": 12}


def test_junk_folders_show_that_a_lone_labeller_is_not_alone(taught):
    taught.configure('[learning]\njunk_folders = ["state/mail/*/.Junk"]')
    for user in ("ann", "bob", "cat"):
        (taught.state / "mail" / user / ".Junk/cur").mkdir(parents=True)
    taught.say("ann", "spam", *(blend(number, 0.4, kind=STRANGE[:90]) for number in range(12)))
    assert taught.train()["set_aside"] == {"doubtful-source": 12}


def test_one_issue_that_passes_by_chance_does_not_turn_the_model_against_a_newsletter(taught):
    taught.crowd()
    taught.say("bob", "spam", *(newsletter(number, spamminess=0.48) for number in range(2)))
    taught.say("bob", "spam", newsletter(3, spamminess=0.95))
    assert taught.train()["set_aside"] == {"not-borne-out": 3}


def test_a_lone_user_can_teach_a_kind_of_good_mail_that_looks_like_spam(taught):
    bulk = {"kind": STRANGE[:90], "headers": "List-Unsubscribe: <mailto:leave@news.example>\n"}
    taught.say("ann", "ham", *(blend(number, 0.7, **bulk) for number in range(24)))
    assert taught.train()["set_aside"] == {}
    taught.say("ann", "ham", *map(spam, range(600, 630)))
    assert taught.train()["facts"]["examples"]["ham"] <= 124


@pytest.mark.parametrize(("readers", "aside"), [(["ann"], {}), (["ann", "zoe"], {"kept-sender": 5})])
def test_the_main_teacher_of_two_mailboxes_does_not_junk_what_the_other_keeps(taught, readers, aside):
    known = {"author": "weekly@news.example", "recipients": tuple(f"{each}@example.com" for each in readers)}
    records = [
        Record(f"a{n}", time.time(), "ham", "deliver", "vote", subject=str(n), **known) for n in range(5)
    ]
    with Database(taught.config).write() as db:
        history.add(db, records)
    taught.say("ann", "spam", *map(spam, range(500, 570)), *map(newsletter, range(5)))
    assert taught.train()["set_aside"] == aside
    assert (taught.verdict(newsletter(9), ZOE) == "spam") == (not aside)
