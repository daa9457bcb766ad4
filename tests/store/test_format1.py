"""What users stored opens, whole, in every later release. Never make the files in format1/ again.

They come from a site with the default ensemble. Its folders taught `ham(0..20)` and `spam(0..19)` and it
trained. Then `ham(20)` was forgotten, `pitch()` was marked as spam, and Ann marked `pitch(topic=1)`.
"""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from mailfilter.adjust.snapshots import Snapshots
from mailfilter.cli.storing import open_node
from mailfilter.labels.upgrade import read_senders
from mailfilter.mail.message import Message
from mailfilter.mail.similarity import Sketch
from mailfilter.pipeline.parts import Parts
from mailfilter.pipeline.stages import Pipeline
from mailfilter.scoring.published import corrections_file, model_file
from mailfilter.store.former_identity import former_identity
from tests.support.mail import ham, spam
from tests.support.site import Site, pitch

FROZEN = Path(__file__).with_name("format1")


@pytest.fixture
def local(tmp_path):
    (site := Site(tmp_path)).state.mkdir()
    return site


def unpacked(name):
    return gzip.decompress((FROZEN / name).read_bytes())


def check_verdicts(live):
    live.refresh()
    judge = Pipeline(Parts(live)).judge_stored
    assert live.model.examples == {"ham": 21, "spam": 20}
    for number in range(100, 110):
        assert judge(ham(number)).score < 0.2
        assert judge(spam(number)).score > 0.8
    everyones, anns = pitch("Bob", "B2"), pitch("Bob", "B2", topic=1)
    assert judge(everyones).verdict == "spam"
    assert judge(pitch(sender="x@other.example")).verdict == "spam"
    assert judge(anns, "ann@example.com").verdict == "spam"
    assert judge(anns, "bob@example.com").verdict == "ham"


def check_examples(site):
    sources = {row["source"]: (row["ham"], row["spam"]) for row in site.rows("examples", "sources")}
    assert sources == {
        "folder:ham": (20, 0),
        "folder:spam": (0, 20),
        "learn:-": (0, 1),
        "user:ann@example.com": (0, 1),
    }
    assert site.run("examples", "show", former_identity(spam(3))).split() == spam(3).decode().split()
    site.drop("ham", *map(ham, range(21)))
    assert site.rows("train")[0]["examples"] == {"ham": 20, "spam": 22}  # known, and one still forgotten
    preferences = [(row["user"], row["sender"], row["wish"]) for row in site.rows("preferences", "list")]
    assert preferences == [("ann@example.com", "news@letters.example", "junked")]


def test_the_store(local):
    with closing(sqlite3.connect(local.state / "store.sqlite")) as db:
        db.executescript(unpacked("store.sql.gz").decode())
    check_verdicts(open_node(local.config).live())
    check_examples(local)


def test_the_backup(site):
    site.run("restore", FROZEN / "backup.gz")
    check_examples(site)


def test_a_nodes_model_and_corrections(local, registry):
    model_file(local.state).parent.mkdir()
    model_file(local.state).write_bytes(unpacked("model.gz"))
    corrections_file(local.state).write_bytes((FROZEN / "corrections").read_bytes())
    check_verdicts(Snapshots(local.config, registry))


def test_corrections_of_mail_that_was_read_differently_are_sketched_again(local):
    misread = msgspec.msgpack.encode(Sketch.of(Message(ham(300))))
    with closing(sqlite3.connect(local.state / "store.sqlite")) as db, db:
        db.executescript(unpacked("store.sql.gz").decode())
        db.execute("UPDATE corrections SET sketch = ?", [misread])
    node = open_node(local.config)
    read_senders(node, lambda stage, done, total: None)
    node.installer.update()
    check_verdicts(node.live())
