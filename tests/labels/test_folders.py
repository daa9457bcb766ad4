from email.message import EmailMessage
from email.parser import BytesParser

import pytest

from mailfilter.api.errors import ConfigError, MailfilterError
from tests.support.mail import compose, ham, spam


def report(*messages):
    wrapper = EmailMessage()
    wrapper["From"], wrapper["Subject"] = "ann@example.com", "Fwd: look"
    wrapper.set_content("These got through.")
    for raw in messages:
        wrapper.add_attachment(BytesParser().parsebytes(raw))
    return wrapper.as_bytes()


def skipped(site):
    return {reason: entry["files"] for reason, entry in site.status()["skipped"].items()}


def test_learn_train_and_classify_need_no_daemon(site):
    site.run("learn", "--ham", site.drop("good", *map(ham, range(30))).parent)
    site.run("learn", "--spam", site.drop("bad", *map(spam, range(4))).parent)
    assert "needs 6 more spam" in site.run("status")
    with pytest.raises(MailfilterError, match="needs 6 more spam"):
        site.run("train")
    site.run("learn", "--spam", site.drop("bad", *map(spam, range(30))).parent)
    site.run("train")
    assert site.rows("classify", "-", stdin=spam(99))[0]["score"] > 0.5
    assert site.status()["examples"] == {"ham": 30, "spam": 30}


def test_learning_nothing_is_an_error(site):
    with pytest.raises(MailfilterError, match="nothing was learned"):
        site.run("learn", "--spam", "-", stdin=b"\x89PNG")
    with pytest.raises(MailfilterError, match="no such file"):
        site.run("learn", "--ham", site.drop("good", ham(1)), "--spam", site.folder / "absent")
    assert site.label(ham(1)) is None


def test_skipped_files_are_reported_while_they_are_there_and_never_changed(site, caplog):
    sealed = compose("a@example.org", "x", "--b\n", headers="Content-Type: multipart/encrypted; boundary=b\n")
    site.drop("spam", sealed, b"CRYPTED\x03\x07", spam(1))
    site.drop("spam/tmp", spam(2))
    outlook = site.drop("spam", b"\xd0\xcf\x11\xe0")
    before = {path: path.stat().st_ctime_ns for path in (site.state / "spam").rglob("*")}
    site.scan()
    site.scan()
    assert skipped(site) == {"encrypted": 2, "outlook": 1, "temporary": 1}
    assert "export it as .eml" in site.run("status")
    assert caplog.text.count(f"skipped {outlook}") == 1
    assert before == {path: path.stat().st_ctime_ns for path in (site.state / "spam").rglob("*")}
    outlook.unlink()
    site.scan()
    assert "outlook" not in skipped(site)


def test_a_whole_account_in_the_ham_folder_does_not_teach_its_junk(site):
    for number, folder in enumerate(("cur", ".Archive/cur", ".Junk/cur", ".Trash/new")):
        site.drop(f"ham/account/{folder}", ham(number))
    site.scan()
    assert (site.status()["examples"]["ham"], skipped(site)) == (2, {"misfiled": 2})
    assert site.rows("learn", "--ham", site.state / "ham/account")[0]["skipped"] == 2


def test_an_accounts_junk_and_trash_mboxes_are_not_learned_as_ham(site):
    for number, name in enumerate(("Inbox", "Junk", "Trash.mbox")):
        mbox = b"".join(b"From a@example.org\n" + ham(2 * number + each) for each in (0, 1))
        site.drop("ham/account", mbox, name=name)
    site.drop("ham/account", ham(9), name="spam.eml")
    site.scan()
    assert (site.status()["examples"]["ham"], skipped(site)) == (3, {"misfiled": 2})
    assert site.rows("learn", "--ham", site.state / "ham/account")[0]["ham"] == 3
    assert site.rows("learn", "--ham", site.state / "ham/account/Junk")[0]["ham"] == 2


def test_an_empty_folder_beside_a_full_one_is_named(site, monkeypatch):
    monkeypatch.setattr("mailfilter.cli.commands.learn.warn", (warnings := []).append)
    (empty := site.folder / "empty").mkdir()
    site.run("learn", "--ham", site.drop("good", ham(1)), "--spam", empty)
    assert warnings == [f"{empty} holds no mail"]


def test_a_path_inside_another_keeps_its_own_label_and_skips_are_summed_up(site, monkeypatch):
    monkeypatch.setattr("mailfilter.cli.commands.learn.warn", (warnings := []).append)
    site.drop("mail/cur", ham(1), b"", b"")
    junk, stray = site.drop("mail/.Junk/cur", spam(1)).parents[1], site.drop("mail/.Junk/new", ham(2))
    counts = site.rows("learn", "--ham", junk.parent, "--spam", junk, "--ham", stray)[0]
    assert counts == {"ham": 2, "spam": 1, "forget": 0, "skipped": 2}
    assert [site.label(raw) for raw in (ham(1), spam(1), ham(2))] == ["ham", "spam", "ham"]
    assert [each.rpartition(": ")[2] for each in warnings] == ["empty (it is empty), and 1 more like it"]


def test_a_report_teaches_its_attachments_only(site):
    site.configure('[learning]\nspam_reports = ["state/reports"]')
    site.drop("reports", report(spam(1), spam(2)), report())
    site.scan()
    assert [site.label(spam(1)), site.label(spam(2))] == ["spam", "spam"]
    assert (site.status()["examples"]["spam"], skipped(site)) == (2, {"no-attachment": 1})


def test_the_first_part_of_a_file_is_unlearned_when_the_rest_comes(site):
    path = site.drop("spam", spam(1)[:-60])
    site.scan()
    path.write_bytes(spam(1))
    site.scan()
    assert (site.status()["examples"]["spam"], site.label(spam(1))) == (1, "spam")
    path.write_bytes(spam(2) + b"and more\n" * 99)
    site.scan()
    assert site.status()["examples"]["spam"] == 2


def test_a_file_first_seen_empty_still_gives_the_latest_label(site):
    for folder in ("ham", "spam"):
        site.drop(folder, ham(1))
        site.scan()
    path = site.drop("ham", b"")
    site.scan()
    path.write_bytes(ham(1))
    site.scan()
    assert (site.label(ham(1)), skipped(site)) == ("ham", {})


def test_a_missing_folder_is_reported_and_loses_no_memory_of_its_files(site):
    site.configure('[learning]\nspam = ["state/mount"]')
    site.run("learn", "--forget", (path := site.drop("mount", spam(1))))
    site.scan()
    path.parent.rename(site.state / "away")
    site.scan()
    assert skipped(site) == {"unreadable": 1}
    (site.state / "away").rename(path.parent)
    site.scan()
    assert (site.label(spam(1)), skipped(site)) == (None, {})


def test_overlapping_folders_are_refused(site):
    with pytest.raises(ConfigError, match="overlaps"):
        site.configure('[learning]\nham = ["mail"]\nspam = ["mail/bad"]')
