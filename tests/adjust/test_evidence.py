"""The built-in knowledge, through the pipeline."""

from copy import copy
from dataclasses import replace

import numpy as np
import pytest

from mailfilter import Envelope, Message, Verdict
from mailfilter.adjust.adjustment import Case
from mailfilter.adjust.evidence import evidence
from mailfilter.adjust.kinds import MailKind
from mailfilter.adjust.personal import Preference, Preferences, UserTable, Wish, personal
from mailfilter.adjust.snapshots import Snapshots
from mailfilter.adjust.weights import WEIGHTS
from mailfilter.config import Config
from mailfilter.config.ensemble import EnsembleConfig, MemberConfig
from mailfilter.labels import provenance
from mailfilter.pipeline.parts import Parts
from mailfilter.pipeline.stages import Pipeline
from mailfilter.scoring import storage
from mailfilter.scoring.result import Result, shifted
from mailfilter.training.dataset import Dataset
from mailfilter.training.experience import fit_experience
from mailfilter.training.fit import train
from mailfilter.training.stretches import MOST_RISE
from tests.support.hard_mail import letter, letters, newsletter, pitch, receipt, words
from tests.support.office import Office, passing
from tests.support.site import Site

NEW = range(500, 520)
LETTERS = [(letter(False, number), False) for number in range(100)]
PITCHES = [(pitch(number), True) for number in range(100)]


@pytest.fixture(scope="module")
def taught(registry):
    def teach(examples, **ensemble):
        snapshots = Snapshots(Config(), registry)
        snapshots.model = train(examples, EnsembleConfig(**ensemble), registry).model
        return Pipeline(Parts(snapshots))

    return teach


@pytest.fixture(scope="module")
def office(taught):
    return taught(LETTERS + PITCHES)


def verdicts(pipeline, make):
    return {pipeline.judge_stored(make(number)).verdict for number in NEW}


def test_an_office_that_has_learned_only_letters_junks_no_receipt_and_still_catches_spam(office, taught):
    assert Verdict.SPAM not in verdicts(office, receipt) | verdicts(office, newsletter)
    assert verdicts(office, pitch) == {Verdict.SPAM}
    assert Verdict.SPAM in verdicts(taught(LETTERS + PITCHES, traits=False), receipt)


def test_one_move_does_not_turn_away_a_notice_that_is_ham_by_its_traits(office):
    snapshots, message = copy(office.snapshots), Message(receipt(500))
    case = Case(message, Envelope(), {}, Result(0.6, threshold=0.9))
    assert shifted(0.6, sum(each.log_odds for each in evidence(case, "", snapshots))) < 0.5
    for moves, expected in (1, []), (3, ["preference"]):
        table = UserTable.of("", [(message.sender, Preference(Wish.JUNKED, moves, moves))])
        snapshots.preferences = Preferences(users={"ann@example.com": table})
        assert [each.name for each in personal(case, "ann@example.com", snapshots)] == expected


def barely_sound(number):
    return (
        pitch(number)
        .replace(b".shop", b".com")
        .replace(b"http:", b"https:")
        .replace(b"desk@", b"no-reply@e.")
    )


def test_mail_that_is_spared_scores_too_low_to_be_held_and_says_why(office):
    decision = office.judge_stored(barely_sound(500).replace(b"500", b""))
    assert decision.result.verdict() is Verdict.SPAM
    assert decision.verdict is Verdict.UNSURE
    assert decision.score < 0.63
    traits, untaught = decision.ruling.adjustments
    assert "For it: it comes from an address for automatic mail" in traits.sentence
    assert "too few good receipts and notices" in untaught.sentence


@pytest.mark.parametrize(("offset", "word"), [(1.0, "higher"), (-1.0, "lower")])
def test_a_score_that_moves_with_no_trait_says_which_way(office, monkeypatch, offset, word):
    model = office.snapshots.model
    offsets = dict.fromkeys(MailKind, offset)
    experience = replace(model.experience, weights={}, offsets=offsets, bars={})
    monkeypatch.setattr(office.snapshots, "model", replace(model, experience=experience))
    (traits,) = evidence(Case(Message(letter(False, 500)), Envelope(), {}, Result(0.5)), "", office.snapshots)
    assert traits.log_odds == offset
    assert f"personal letters start from a {word} score" in traits.sentence


def test_a_sound_look_counts_half_if_unproven_and_not_at_all_if_forged(office):
    message, model = Message(receipt(500, "acme")), office.snapshots.model

    def gain(facts):
        case = Case(message, Envelope(), facts, Result(0.5))
        total = sum(each.log_odds for each in evidence(case, "", office.snapshots))
        return model.experience.offsets[MailKind.NOTICES] - total

    assert gain({"dmarc:pass": "acme.com"}) == gain({}) > 2
    assert gain({"spf:none": "acme.com", "dkim:none": ""}) == pytest.approx(gain({}) / 2)
    assert gain({"dmarc:fail": "acme.com"}) == 0
    forged = Case(message, Envelope(), {"dmarc:fail": "acme.com"}, Result(0.999))
    assert "untaught" not in [each.name for each in evidence(forged, "", office.snapshots)]


def test_claiming_a_signature_earns_nothing(office):
    domain = Message(pitch(500)).sender.partition("@")[2].encode()
    claim = b"DKIM-Signature: v=1; d=%s; s=a; b=AAAA\r\nAuthentication-Results: mx; dmarc=pass\r\n" % domain
    assert office.judge_stored(claim + pitch(500)).score == office.judge_stored(pitch(500)).score


@pytest.fixture(scope="module")
def long_taught(taught):
    return taught(letters(200))


def test_a_pitch_is_found_in_a_stretch_of_a_long_text(long_taught):
    padded = [
        long_taught.judge_stored(letter(True, number, before=words(False, 120, number))) for number in NEW
    ]
    found = [
        each for each in padded if each.result.verdict() is not Verdict.SPAM and each.verdict is Verdict.SPAM
    ]
    assert len(found) > len(NEW) / 3
    assert {each.ruling.adjustments[-1].name for each in found} == {"padding"}
    assert verdicts(long_taught, lambda number: letter(False, number, before=words(False, 120, number))) == {
        Verdict.HAM
    }


def test_stretches_of_sound_mail_are_read_only_if_it_is_forged(long_taught):
    def stretches(facts):
        class Checked(Parts):
            async def check(self, message, envelope):
                return facts, {}

        site = Pipeline(Checked(long_taught.snapshots))
        pages = [receipt(n).replace(b"<p>", f"<p>{words(False, 100, n)} ".encode()) for n in NEW]
        return {each.result.stretch for each in site.judge_together(pages)} - {None}

    assert not stretches({})
    assert stretches({"dmarc:fail": "acme.com"})


def test_good_mail_that_quotes_spam_is_seldom_junked_and_costs_little_catch(taught, monkeypatch):
    def quoting(number):
        return letter(False, number, before=f"{words(False, 50, -number)} {words(True, 50, number)}")

    def junked(site):
        return sum(site.judge_stored(quoting(number)).verdict is Verdict.SPAM for number in range(500, 700))

    examples = letters(300) + [(quoting(number), False) for number in range(300, 330)]
    site = taught(examples)
    monkeypatch.setattr("mailfilter.training.fit.held_out_stretches", lambda *_: ())
    careless = taught(examples)
    assert junked(site) < junked(careless) / 2
    assert site.snapshots.model.threshold <= shifted(careless.snapshots.model.threshold, MOST_RISE)


def test_a_site_whose_spam_looks_sound_outgrows_the_weights(taught):
    site = taught(LETTERS + [(receipt(number), True) for number in range(100)])
    assert site.snapshots.model.experience.trust < 0.2
    assert verdicts(site, receipt) == {Verdict.SPAM}


def test_an_address_that_was_labelled_spam_is_not_spared(taught):
    def unwanted(number):
        return barely_sound(number).replace(
            Message(barely_sound(number)).sender.encode(), b"no-reply@e.pest.com"
        )

    site = taught(LETTERS + PITCHES + [(unwanted(1).replace(b"1.com", b".com"), True)])
    assert site.judge_stored(unwanted(500)).verdict is Verdict.SPAM
    assert site.judge_stored(unwanted(500).replace(b"pest", b"shop")).verdict is Verdict.UNSURE


def test_an_established_sender_of_an_untaught_kind_is_spared_until_people_junk_it(
    office, taught, registry, tmp_path, monkeypatch
):
    monkeypatch.setattr(provenance, "_HISTORY_SECONDS", 0)
    site = Site(tmp_path)
    site.configure('policy.trusted_authserv_ids = ["mx.example.com"]\n')
    raw = pitch(500)
    sender = Message(raw).sender
    domain = sender.partition("@")[2]

    def is_spared(facts, pipeline=office):
        snapshots = Snapshots(site.config, registry)
        snapshots.refresh()
        snapshots.model = pipeline.snapshots.model
        case = Case(Message(raw), Envelope(), facts, Result(0.999, threshold=0.9))
        return shifted(0.999, sum(each.log_odds for each in evidence(case, "", snapshots))) < 0.63

    assert not is_spared(passing(domain))
    Office(site.state).establish(sender)
    assert is_spared(passing(domain))
    assert not is_spared({"spf:none": domain, "dkim:none": ""})
    assert not is_spared(
        passing(domain), taught(LETTERS + PITCHES + [(receipt(n), False) for n in range(25)])
    )
    verified = f"Authentication-Results: mx.example.com; spf=pass smtp.mailfrom={domain}\r\n".encode()
    for user, still_spared in ("ann", True), ("eve", True), ("zoe", False):
        site.run("learn", "--spam", "-", "--user", f"{user}@example.com", stdin=verified + raw)
        site.run("reputation", "show", domain)
        assert is_spared(passing(domain)) is still_spared


def test_a_kind_is_taught_by_many_senders_and_not_by_many_messages(office, taught):
    assert office.snapshots.model.untaught == [MailKind.NEWSLETTERS, MailKind.NOTICES]
    one, many = ([(receipt(number, shop), False) for number in range(25)] for shop in ("acme", None))
    assert MailKind.NOTICES in taught(LETTERS + PITCHES + one).snapshots.model.untaught
    assert taught(LETTERS + PITCHES + many).snapshots.model.untaught == [MailKind.NEWSLETTERS]


def test_an_untaught_kind_never_starts_from_a_higher_score():
    examples = [(newsletter(number), False) for number in range(100)] + PITCHES
    dataset = Dataset.of(examples, {})
    votes = np.where(dataset.labels, 0.3, 0.01)  # too low, so the offset must make up for them
    experience, _ = fit_experience(dataset, votes, WEIGHTS)
    assert experience.untaught == [MailKind.LETTERS, MailKind.NOTICES]
    assert experience.offsets[MailKind.NEWSLETTERS] > 0
    assert experience.offsets[MailKind.LETTERS] == experience.offsets[MailKind.NOTICES] == 0


def test_an_administrators_rules_are_not_corrected(taught):
    site = taught(LETTERS + PITCHES, members={"recall": MemberConfig("rote")})
    assert site.snapshots.model.experience is None


def test_the_model_file_keeps_the_experience(office, registry, tmp_path):
    (tmp_path / "model").write_bytes(storage.dumps(office.snapshots.model))
    assert storage.load(tmp_path / "model", registry).experience == office.snapshots.model.experience


def test_status_says_what_to_teach(tmp_path):
    site = Site(tmp_path)
    site.drop("ham", *(raw for raw, _ in LETTERS[:20]))
    site.drop("spam", *(raw for raw, _ in PITCHES[:20]))
    assert "newsletters; receipts and notices" in site.run("train")
    assert "newsletters; receipts and notices" in site.run("status")
