"""`classify --jobs` changes nothing but the time that it takes."""

import pytest

from mailfilter.cli.jobs import ALONE, SMALL_BYTES
from tests.processes import test_surviving
from tests.processes.test_surviving import poisoned, rows, write
from tests.support.daemon import Daemon
from tests.support.mail import ham, spam

site = test_surviving.site


@pytest.mark.parametrize("fault", ["judge: crash", "parse: hang in C"])
def test_classify_prints_the_same_with_several_jobs(site, tmp_path, fault):
    site.drop("ham", map(ham, range(20)))
    site.drop("spam", map(spam, range(20)))
    rows(site, "train")
    mail = [kind(number) for number in range(ALONE + 5) for kind in (ham, spam)]
    folder = write(tmp_path / "given", [*mail[:-50], poisoned(fault), *mail[-50:]])
    shared, alone = (site.run("classify", folder, tmp_path / "missing", "--jobs", jobs) for jobs in (3, 1))
    assert shared.stdout == alone.stdout and shared.stdout.count(b"\n") == len(mail) + 1
    assert b"failed on %b" % bytes(folder / f"{len(mail) - 50}.eml") in shared.stderr
    assert shared.returncode == 1 and b"no such file" in shared.stderr


@pytest.mark.parametrize("fault", ["judge: crash", "parse: crash"])
def test_a_killer_is_told_from_the_messages_that_are_judged_with_it(site, tmp_path, fault):
    site.drop("ham", map(ham, range(20)))
    site.drop("spam", map(spam, range(20)))
    rows(site, "train")
    folder = write(tmp_path / "given", [ham(100), poisoned(fault), spam(100)])
    (first, _, last), warnings = rows(site, "classify", folder)
    assert warnings.count("starting again") == 1 and f"failed on {folder / '001.eml'}" in warnings
    assert [first, last] == [rows(site, "classify", folder / name)[0][0] for name in ("000.eml", "002.eml")]


def test_jobs_give_mboxes_and_files_that_are_no_mail_their_places(tmp_path, model):
    site = Daemon(tmp_path).install(model)
    entry = b"From a@example.org Thu Jan  1 00:00:00 1970\n%b\n\n" % ham(1)
    many = SMALL_BYTES // len(entry) + 1
    files = [*map(spam, range(ALONE)), entry * 3, b"", entry * many, b"\x89PNG", *map(spam, range(ALONE))]
    folder = write(tmp_path / "given", files)
    shared, alone = (site.run("classify", folder, "--jobs", jobs) for jobs in (2, 1))
    assert (shared.stdout, shared.stderr) == (alone.stdout, alone.stderr)
    assert [line.split()[0] for line in shared.stdout.splitlines()] == (
        [b"spam"] * ALONE + [b"ham"] * (3 + many) + [b"spam"] * ALONE
    )
    assert [line.split()[2] for line in shared.stderr.splitlines()] == [b"empty", b"picture"]
