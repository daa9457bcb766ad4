"""Each defence against disguised spam is set beside the same ensemble without it."""

from statistics import fmean

import pytest
from msgspec.structs import replace

from mailfilter import Message, Verdict
from mailfilter.config.ensemble import EnsembleConfig
from mailfilter.scoring.result import log_odds_of
from mailfilter.training.dataset import Dataset
from mailfilter.training.fit import fit, train
from tests.support.hard_mail import letter, letters, post, words

NEW = range(1000, 1200)
DEFAULTS = EnsembleConfig(traits=False)


@pytest.fixture(scope="module")
def dataset(registry):
    return Dataset.of(letters(400), registry.extractors(DEFAULTS))


@pytest.fixture(scope="module")
def defended(dataset, registry):
    return fit(dataset, DEFAULTS, registry).model


def caught(model, raws):
    return sum(model.score(Message(raw)).verdict() is Verdict.SPAM for raw in raws) / len(raws)


def test_the_samples_can_be_learned_though_they_share_every_word(defended):
    assert caught(defended, [letter(True, number) for number in NEW]) > 0.95
    assert caught(defended, [letter(False, number) for number in NEW]) < 0.01


def standing(model, raws):
    """Where the messages lie between typical ham (0) and typical spam (1). No threshold adds its luck."""

    def typical(messages):
        return fmean(log_odds_of(model.score(Message(raw)).score) for raw in messages)

    ham, spam = (typical(letter(side, number) for number in NEW) for side in (False, True))
    return (typical(raws) - ham) / (spam - ham)


PADDED = [letter(True, number, before=words(False, 80, number)) for number in NEW]
BORROWED = [letter(True, number, header_of=False) for number in NEW]


@pytest.mark.parametrize(
    ("off", "raws"),
    [({"padding": 0}, PADDED), ({"good_words": 1}, PADDED), ({"borrowing": 0}, BORROWED)],
    ids=["padding", "good_words", "borrowing"],
)
def test_a_defence_keeps_disguised_spam_further_from_good_mail(dataset, registry, defended, off, raws):
    members = {name: replace(member, **off) for name, member in DEFAULTS.members.items()}
    undefended = fit(dataset, replace(DEFAULTS, members=members), registry).model
    assert standing(defended, raws) > standing(undefended, raws) + 0.02


def test_thread_headers_earn_nothing_even_where_all_good_mail_has_them(registry):
    thread = "In-Reply-To: <1@example.org>\nReferences: <1@example.org>\nUser-Agent: Mutt/2.2\n"
    examples = [
        (letter(spam, n, headers="" if spam else thread), spam) for n in range(60) for spam in (False, True)
    ]
    model = train(examples, DEFAULTS, registry).model
    assert model.score(Message(letter(True, 999, headers=thread))) == model.score(Message(letter(True, 999)))


def test_spam_is_caught_on_a_list_that_has_carried_only_good_mail(registry):
    examples = [
        (post(spam, n, "open" if spam else "closed"), spam) for n in range(150) for spam in (False, True)
    ]
    model = train(examples, DEFAULTS, registry).model
    assert caught(model, [post(True, number, "closed") for number in NEW]) > 0.9
    assert caught(model, [post(False, number, "open") for number in NEW]) < 0.02
