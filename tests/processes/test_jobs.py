"""`classify --jobs` changes nothing but the time that it takes."""

import pytest

from mailfilter.cli.jobs import ALONE
from tests.processes import test_surviving
from tests.processes.test_surviving import poisoned, rows, write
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
