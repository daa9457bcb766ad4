import os
import random
import re
import sys
from pathlib import Path

import click
import pytest

from mailfilter.api.errors import MailfilterError
from mailfilter.evaluation import splits
from mailfilter.evaluation.corpus import read_examples
from mailfilter.evaluation.parallel import Cores
from tests.support.mail import compose, ham, spam

ONE_MEMBER = '[ensemble.members.one]\nclassifier = "svm"\nextractors = ["words"]\n'


def test_cross_validation_reports_every_judge_and_stores_nothing(run):
    report = run("evaluate", "--folds", "2", "--json")
    assert report["vote"]["contingency"] == {"tp": 30, "fp": 0, "fn": 0, "tn": 40}
    assert report["baseline"]["contingency"] == {"tp": 0, "fp": 0, "fn": 30, "tn": 40}
    assert len(report["members"]) == len(report["error_overlap"]) >= 3
    assert report["present_filter"] is None
    assert sorted(os.listdir()) == ["ham", "spam"]


def test_noise_stays_at_chance_even_when_selected_from_and_duplicated(run, folder):
    chance = random.Random(0)
    for name in "a", "b":
        texts = [" ".join(f"w{chance.randrange(3000)}" for _ in range(150)).encode() for _ in range(51)]
        folder(name, texts * 2, "txt")
    Path("c.toml").write_text(ONE_MEMBER + 'selector = "chi2"\nkeep = 200')
    report = run("evaluate", "--config", "c.toml", "--json", mail="ab")
    assert report["ham"] == report["spam"] == 102
    assert 0.3 < report["vote"]["estimates"]["accuracy"]["value"] < 0.7


def test_later_goes_by_the_receivers_date_and_not_by_name(folder):
    folder(
        "dated",
        [b"Received: by mx; %d Jan 2026 10:00 +0000\r\n" % (28 - day) + ham(day) for day in range(10)],
    )
    split = splits.later(read_examples([Path("dated")], [], print), 0.6)
    assert [Path(each.path).stem for each in split.judge] == ["0003", "0002", "0001", "0000"]


def test_an_inbox_is_read_without_the_junk_and_trash_inside_it(folder):
    for name, raw in ("cur", ham(1)), ("new", ham(2)), (".Junk/cur", spam(1)), (".Trash/cur", spam(2)):
        folder(f"Maildir/{name}", [raw])
    notes = []
    examples = read_examples([Path("Maildir")], [Path("Maildir/.Junk")], notes.append)
    assert [each.spam for each in examples] == [False, False, True]
    assert [note.partition(" (")[0] for note in notes] == ["skipped Maildir/.Trash/cur/0000.eml: misfiled"]


def test_a_part_that_hangs_is_named_and_costs_only_its_features(run):
    Path("plugins").mkdir()
    Path("plugins/slow.py").write_text(
        "import time, mailfilter\n"
        "def slow(message): return [str(time.sleep(600 * message.sender.endswith('39@example.org')))]\n"
        "@mailfilter.hookimpl\n"
        "def mailfilter_extractors(): return {'slow': lambda: slow}"
    )
    plugins = '[plugins]\nfolder = "plugins"\ntimeout = 0.3\n[ensemble]\nextra_extractors = ["slow"]\n'
    Path("c.toml").write_text(plugins + ONE_MEMBER)
    report = run("evaluate", "--config", "c.toml", "--folds", "2", "--json")
    assert (report["failures"], report["unscanned"]) == ({"extractor:slow": 1}, 0)


def test_the_report_lists_junked_mail_as_text_beside_the_present_filter(run, folder):
    subject = "<script>alert(1)</script> \x1b[2J prize"
    pitch = spam(99).partition(b"\r\n\r\n")[2].decode()
    good = [compose("prize1@deals.example", subject, pitch), *map(ham, range(50, 54))]
    folder("inbox", [b"X-Spam-Status: No, score=1.0 required=5.0\r\n" + raw for raw in good])
    folder(
        "junk", [b"X-Spam-Status: %s, score=5\r\n" % said + spam(50 + len(said)) for said in (b"Yes", b"No")]
    )
    Path("c.toml").write_text(ONE_MEMBER + "[policy]\nspam = 0.6")
    text = run(
        "evaluate", "--config", "c.toml", "--test-ham", "inbox", "--test-spam", "junk", "--report", "r.html"
    )
    assert re.search(r"SpamAssassin +5 +0 +1 +1\nmailfilter +4 +1 +0 +2", text)
    assert "uncorrected mail flatters" in " ".join(text.split())
    assert re.search(r"junked: 1\n.*\ninbox/0000.eml .*<script>", text)
    assert "\x1b" not in text
    page = Path("r.html").read_text()
    for shown in text, page:
        opening = [
            "mailfilter would catch 2 of 2 spam (100.00 %) and would junk 1 of 5 good messages (20.00 %).",
            "SpamAssassin, caught 1 of 2 spam (50.00 %) and junked 0 of 5 good messages (0.00 %).",
            "would have been junked",
            "Contingency table",
        ]
        assert sorted(opening, key=shown.index) == opening
    assert text.startswith("Of your mail")
    assert "&lt;script&gt;alert(1)" in page
    assert "<script" not in page
    assert page.count("<svg") == 4
    assert not re.search(r'(src|href)="[^#]', page)


def test_a_replay_judges_before_it_learns(run, folder):
    Path("c.toml").write_text('[ensemble.members.recall]\nclassifier = "rote"')
    report = run("evaluate", "--config", "c.toml", "--replay", "--json")
    assert report["ham"] + report["spam"] == report["unscanned"] == 70 - 20
    Path("c.toml").write_text(ONE_MEMBER)
    assert run("evaluate", "--config", "c.toml", "--replay", "--json")["vote"]["contingency"]["tp"] == 20


def test_a_replay_corrects_near_copies_before_the_next_training(run, folder):
    body = ham(7).partition(b"\r\n\r\n")[2].decode()
    folder("spam", [*map(spam, range(30)), *(compose("x@example.org", "Notes", body, n) for n in (58, 59))])
    Path("c.toml").write_text('[ensemble.members.dull]\nclassifier = "baseline"')
    assert run("evaluate", "--config", "c.toml", "--replay", "--json")["verdict"]["contingency"]["tp"] == 1


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--replay", "--later"], "does not go with"),
        (["--folds", "3", "--later"], "only one of"),
        (["--later", "0.1"], "needs 10 ham and 10 spam.* 4 and 3"),
        (["--test-ham", "ham"], "and their copies, there are 0 and 30"),
        (["--test-ham", "empty"], "no ham was found in empty"),
        (["--report", "missing/r.html"], "cannot write"),
    ],
)
def test_bad_requests_are_refused_with_the_cause(run, folder, arguments, complaint):
    folder("empty", [])
    with pytest.raises((MailfilterError, click.UsageError), match=complaint):
        run("evaluate", *arguments)


def test_a_report_without_matplotlib_says_how_to_install_it(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(MailfilterError, match="-m pip install matplotlib"):
        run("evaluate", "--report", "report.html")


def test_a_worker_that_dies_is_an_error_and_not_a_hang():
    with pytest.raises(MailfilterError, match="worker died"):
        Cores(2).map("Working", os._exit, [1, 1])
