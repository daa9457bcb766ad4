import re

import pytest
from click.testing import CliRunner

from mailfilter.cli import mailfilter
from mailfilter.demo import samples
from mailfilter.training.giveaways import giveaways
from tests.support.mail import compose, ham, spam
from tests.support.saved_mail import reported
from tests.support.site import Site

HAM, SPAM = [ham(number) for number in range(30)], [spam(number) for number in range(30)]


def noticed(raw):
    return raw.replace(b"\r\n\r\n", b"\r\n\r\nGateway rating %d: take care\r\n" % len(raw), 1)


def forwarded(raw):
    return re.sub(rb"From: .*", b"From: ann@example.com\r", raw.replace(b"Subject: ", b"Subject: Fwd: "))


ADDITIONS = {
    "the line 'Gateway rating 0: take care'": noticed,
    "the words 'Scanned by the mail gateway'": lambda raw: raw + b"Scanned by the mail gateway " + raw[6:16],
    "'UCE-0' in its subject": lambda raw: raw.replace(b"Subject: ", b"Subject: UCE-%d " % len(raw)),
    "'Fwd:' in its subject": forwarded,
    "links to 'click.example.net'": lambda raw: raw + b"https://click.example.net/" + raw[6:16],
    "has the line 'The scanner on mx": lambda raw: reported(raw).replace(b"; x-spam-type=original", b""),
}


@pytest.mark.parametrize("named", ADDITIONS)
def test_what_was_added_to_most_spam_is_named(named):
    (warning,) = giveaways(HAM, [*map(ADDITIONS[named], SPAM[:24]), *SPAM[24:]])
    assert "of the spam" in warning
    assert named in warning


def test_ham_can_be_given_away_too():
    (warning,) = giveaways(map(noticed, HAM), SPAM)
    assert "100% of the ham" in warning


def test_what_cannot_mislead_is_not_named():
    issues = [compose("news@example.org", "news", f"{n}\nYou get this as a member of our club") for n in HAM]
    demo = samples.load()
    for good, bad in (
        (demo["ham"], demo["spam"]),
        (map(noticed, HAM), map(noticed, SPAM)),
        (HAM, [b"X-Spam-Flag: YES\r\n" + raw.replace(b"Subject: ", b"Subject: [SPAM] ") for raw in SPAM]),
        (HAM[:10] + issues, SPAM),
        ([], map(noticed, SPAM)),
    ):
        assert list(giveaways(good, bad)) == []


@pytest.mark.parametrize(("delivered", "warned"), [(noticed, True), (reported, False)])
def test_train_and_evaluate_warn(tmp_path, delivered, warned):
    site = Site(tmp_path)
    site.drop("ham", *HAM)
    site.drop("spam", *map(delivered, SPAM))
    evaluate = f"evaluate --ham={site.state}/ham --spam={site.state}/spam --folds=2 --jobs=1"
    for command in "train", evaluate:
        result = CliRunner().invoke(mailfilter, f"{command} --json --config={tmp_path}/site.toml")
        assert (result.exit_code, "warning: 100% of the spam" in result.stderr) == (0, warned)
