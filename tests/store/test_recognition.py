"""What release 0.1.0 stored is known again, although that release read mail differently.

format1/recognition.gz is its backup of a site whose `STATE/spam` held SAVED. Then the messages whose names
start with `forgotten` were forgotten, and those that start with `relabelled` were relabelled as ham.
"""

from pathlib import Path

import pytest
from sqlalchemy import update

from mailfilter.cli.storing import open_node
from mailfilter.mail.message import Message
from mailfilter.store import former_identity, schema
from tests.support.mail import compose, ham, spam
from tests.support.saved_mail import mbox, reported
from tests.support.site import Site

BACKUP = Path(__file__).with_name("format1") / "recognition.gz"


def page(number, html, subject="offer"):
    return compose("shop@deals.example", subject, html, number, "Content-Type: text/html\n")


def unusual(number):
    """Mail whose text, subject, links or extent are not read as 0.1.0 read them."""
    pasted = "See this.\n\nFrom 9:00 to 11:30\nRoom: 4\n"
    return {
        "sheet": page(number, "<style>div.x{display:none}</style><div class=x>filler</div>cheap pills"),
        "hidden": page(number, "<style>.x{font-size:0}</style><p class=x>a</p><font color=white>b</font>c"),
        "links": page(number, '<base href="http://deals.example/"><a href="buy">ch\u0435ap</a><area href=x>'),
        "rows": page(number, "<table>" + "<tr><td>row</td></tr>" * 1000 + "</table>pills" + " x" * 70_000),
        "subject": page(number, "pills", "[SPAM][EXTERNAL]=?utf-8?B?R2zDvGNr?="),
        "base64": compose("a@deals.example", "hi", "cGlsbHM*", number, "Content-Transfer-Encoding: base64\n"),
        "report": reported(spam(number)),
        "mbox": mbox(compose("a@deals.example", "meeting", pasted, number)),
    }


SAVED = {
    f"{fate}-{name}": raw
    for number, fate in enumerate(("kept", "relabelled", "forgotten"))
    for name, raw in unusual(number).items()
}


def drop_saved(site):
    for name, raw in SAVED.items():
        site.drop("spam", raw, name=name)


def labels(site):
    return {row["id"]: row["label"] for row in site.rows("examples", "list", "--limit=0")}


def test_the_same_files_change_nothing_and_a_person_can_still_change_them(site):
    site.run("restore", BACKUP)
    before = labels(site)
    drop_saved(site)
    site.scan()
    assert labels(site) == before
    site.run("learn", "--spam", site.state / "spam/relabelled-*")
    site.run("learn", "--forget", site.state / "spam/kept-*")
    site.run("learn", "--ham", site.state / "spam/forgotten-report")
    assert site.status()["examples"] == {"ham": 1, "spam": 9}


def test_an_old_backup_merges_with_what_this_release_has_learned(site):
    drop_saved(site)
    (site.state / "spam/forgotten-report").unlink()  # 0.1.0 forgot the report, which is no longer stored
    site.scan()
    with open_node(site.config).database.write() as db:
        db.execute(update(schema.labels).values(at=1.0))  # the files are older than the backup
    site.run("restore", BACKUP)
    assert site.status()["examples"] == {"ham": 8, "spam": 9}


def test_a_new_backup_merges_with_what_the_old_release_stored(site, tmp_path):
    new = Site(tmp_path / "new")
    new.run("learn", "--ham", "-", stdin=SAVED["kept-sheet"])
    new.run("learn", "--forget", "-", stdin=SAVED["kept-links"])
    new.run("backup", tmp_path / "new.gz")
    site.run("restore", BACKUP)
    site.run("restore", tmp_path / "new.gz")
    assert site.status()["examples"] == {"ham": 9, "spam": 7}


def test_a_report_that_was_stored_whole_now_teaches_its_original(site):
    site.run("restore", BACKUP)
    shown = site.run("examples", "show", former_identity.former_identity(SAVED["kept-report"]))
    assert shown.split() == spam(0).decode().split()


def test_mail_that_lay_in_junk_before_the_upgrade_can_be_rescued(tmp_path):
    site = Site(tmp_path, '[learning]\njunk_folders = ["state/vmail/*/.Junk"]\n')
    path = site.drop("vmail/ann/.Junk/cur", b"X-Mailfilter: spam\r\n" + ham(1))
    site.scan()
    with open_node(site.config).database.write() as db:
        named = update(schema.files).where(schema.files.c.identity > "")
        db.execute(named.values(identity=former_identity.former_identity(ham(1))))
    (site.state / "vmail/ann/cur").mkdir()
    path.rename(site.state / "vmail/ann/cur/1:2,S")
    site.scan()
    assert site.label(ham(1)) == "ham"


def test_a_store_of_this_release_never_reads_mail_in_the_former_way(site, monkeypatch):
    monkeypatch.setattr(former_identity, "former_identity", pytest.fail)
    for number in range(2):
        site.run("learn", "--spam", "-", stdin=spam(number))
    assert set(labels(site)) == {Message(spam(number)).identity for number in range(2)}


def test_mail_on_which_the_old_release_failed_has_no_former_identity():
    assert former_identity.former_identity(page(0, '<html style="opacity:0">pills')) is None
