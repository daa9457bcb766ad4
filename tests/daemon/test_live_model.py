"""The live model keeps filtering when a plugin goes, and comes back after a fault."""

import gzip
import os
import resource
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from mailfilter.config import load_config
from mailfilter.registry import Registry
from mailfilter.scoring.published import model_file
from mailfilter.training.fit import train
from tests.support.daemon import Daemon
from tests.support.mail import examples, ham, spam
from tests.support.site import ONE_MEMBER, Site

OWN_PARTS = """
from sklearn.naive_bayes import MultinomialNB
from mailfilter import hookimpl

class Opaque(MultinomialNB):
    pass

@hookimpl
def mailfilter_classifiers():
    return {"opaque": Opaque}

@hookimpl
def mailfilter_extractors():
    return {"split": lambda: lambda message: message.text.split()}
"""
EVERY_ROLE = f"""
plugins.folder = "plugins"
ensemble.combiner = "quorum"
ensemble.extra_extractors = ["shouting"]
{ONE_MEMBER}
[ensemble.extra_members.opaque]
classifier = "opaque"
extractors = ["words"]
[ensemble.extra_members.linear]
classifier = "centroid"
extractors = ["split"]
"""
NOTHING_ELSE = 'plugins.folder = "plugins"\n' + ONE_MEMBER.replace('"words"', '"split"')


def trained_with_plugins(folder, config):
    daemon = Daemon(folder, config=config)
    shutil.copytree(Path(__file__).parents[2] / "plugins", folder / "plugins")
    (folder / "plugins/own.py").write_text(OWN_PARTS)
    config = load_config(daemon.config_file)
    return daemon.install(train(examples(60), config.ensemble, Registry.load(config.plugins)).model)


def filters(daemon):
    return b"X-Mailfilter: spam" in daemon.deliver(spam(900)) and b"X-Mailfilter: ham" in daemon.deliver(
        ham(900)
    )


def test_a_model_filters_without_the_plugins_that_are_gone(tmp_path):
    daemon = trained_with_plugins(tmp_path, EVERY_ROLE)
    daemon.config_file.write_text("")
    with daemon:
        assert filters(daemon)
        votes = daemon.events("message")[-1]["votes"]
        assert [name for name, vote in votes.items() if vote is not None] == ["only"]
        assert "needs a new training" in daemon.health()["troubles"]["model"]
        assert daemon.run("explain", "-", stdin=spam(1)).returncode == 0


@pytest.mark.parametrize("config", [EVERY_ROLE, NOTHING_ELSE], ids=["some members", "all members"])
def test_reloads_that_remove_plugins_leave_no_mail_unscanned(tmp_path, config):
    with trained_with_plugins(tmp_path, config) as daemon:
        shutil.rmtree(tmp_path / "plugins")
        daemon.config_file.write_text("")
        for _ in range(2):
            assert daemon.reload()["event"] == "reloaded"
        daemon.wait_for(lambda: len(daemon.family()) == 4, "the old workers to leave")
        assert filters(daemon)


def test_the_model_of_release_0_1_0_filters_until_a_new_one_is_trained(tmp_path):
    daemon, frozen = (
        Daemon(tmp_path, config="learning.enabled = false"),
        Path(__file__).parents[1] / "store/format1",
    )
    model_file(daemon.state).parent.mkdir(parents=True)
    model_file(daemon.state).write_bytes(gzip.decompress((frozen / "model.gz").read_bytes()))
    with closing(sqlite3.connect(daemon.state / "store.sqlite")) as db:
        db.executescript(gzip.decompress((frozen / "store.sql.gz").read_bytes()).decode())
    with daemon:
        assert filters(daemon)
        old = daemon.health()["model"]
        daemon.config_file.write_text("learning.quiet_seconds = 0.1")
        daemon.reload()
        daemon.wait_for(lambda: daemon.health()["model"] not in (None, old))
        assert filters(daemon)


def test_a_load_that_fails_for_want_of_descriptors_is_tried_again(tmp_path, model):
    with Daemon(tmp_path, "--workers", "1") as daemon:
        (worker,) = daemon.health()["workers"]
        limits = resource.prlimit(worker, resource.RLIMIT_NOFILE)
        resource.prlimit(worker, resource.RLIMIT_NOFILE, (3, limits[1]))
        daemon.install(model)
        daemon.wait_for(lambda: "Too many open files" in daemon.health()["troubles"]["model"])
        resource.prlimit(worker, resource.RLIMIT_NOFILE, limits)
        daemon.wait_for(lambda: daemon.health()["status"] == "ok")
        assert filters(daemon)


def test_a_copy_that_is_corrupt_under_its_old_size_and_time_is_fetched_again(tmp_path):
    version = Site(tmp_path).teach(60)
    daemon = Daemon(tmp_path, config=ONE_MEMBER)
    before = (path := model_file(daemon.state)).stat()
    path.write_bytes(path.read_bytes()[:-8] + b"bit rot!")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with daemon:
        daemon.wait_for(lambda: daemon.health()["status"] == "ok")
        assert daemon.health()["model"] == version and filters(daemon)
