"""Each defence against disguised spam is set beside the same ensemble without it."""

from statistics import fmean

import pytest
from msgspec.structs import replace
from scipy.sparse import vstack

from mailfilter import Message, Verdict
from mailfilter.config.ensemble import EnsembleConfig
from mailfilter.scoring.result import log_odds_of
from mailfilter.training.dataset import Dataset
from mailfilter.training.disguises import COMMON, Disguises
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


def standing(model, raws, ham_headers=""):
    """Where the messages lie between typical ham (0) and typical spam (1). No threshold adds its luck."""

    def typical(messages):
        return fmean(log_odds_of(model.score(Message(raw)).score) for raw in messages)

    ham = typical(letter(False, number, headers=ham_headers) for number in NEW)
    spam = typical(letter(True, number) for number in NEW)
    return (typical(raws) - ham) / (spam - ham)


def without(**defence):
    members = {name: replace(member, **defence) for name, member in DEFAULTS.members.items()}
    return replace(DEFAULTS, members=members)


@pytest.mark.parametrize("off", [{"padding": 0}, {"good_words": 1}], ids=["padding", "good_words"])
def test_a_defence_keeps_padded_spam_further_from_good_mail(dataset, registry, defended, off):
    padded = [letter(True, number, before=words(False, 80, number)) for number in NEW]
    undefended = fit(dataset, without(**off), registry).model
    assert standing(defended, padded) > standing(undefended, padded) + 0.02


def test_borrowing_keeps_spam_under_good_mails_header_further_from_good_mail(registry):
    usual = "X-Mailer: Quill 7.1 for the desktop\nOrganization: Northwind Traders\n"
    examples = [(letter(spam, n, headers="" if spam else usual), spam) for n in range(400) for spam in (0, 1)]
    dataset = Dataset.of(examples, registry.extractors(DEFAULTS))
    borrowed = [letter(True, number, header_of=False, headers=usual) for number in NEW]
    defended, undefended = (fit(dataset, each, registry).model for each in (DEFAULTS, without(borrowing=0)))
    assert standing(defended, borrowed, usual) > standing(undefended, borrowed, usual) + 0.02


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


def test_good_mail_is_learned_again_without_its_rare_features(dataset):
    disguises = Disguises.draw(dataset, DEFAULTS.members["both"])
    features = dataset.features.values
    rows = vstack(disguises.rows(dataset, dataset.features), format="csr")
    strangers, originals = rows[disguises.labels == 0], features[disguises.strangers]
    common = (features != 0).sum(axis=0).A1 >= COMMON
    assert strangers.shape[0] == 300
    assert not dataset.labels[disguises.strangers].any()
    assert 0 < strangers.nnz < originals.nnz
    assert (strangers != originals.multiply(common)).nnz == 0
