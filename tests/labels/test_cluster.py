"""Three nodes on one PostgreSQL, which lose their trainer and then their database while mail flows."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import count

import psutil

from mailfilter.mail.message import Message
from tests.support.daemon import Daemon
from tests.support.mail import ham, spam
from tests.support.postgres import PASSWORD, Postgres
from tests.support.site import ONE_MEMBER, Site, pitch

LEARNING = f"{ONE_MEMBER}[learning]\nquiet_seconds = 0.2\n"


def send_until(stop, node):
    """Returns the identities of the messages that were answered 250. Any other answer raises."""
    sent = []
    with node.connect() as client:
        for number in count(10_000):
            client.sendmail("a@example.org", ["user@example.com"], ham(number))
            sent.append(Message(ham(number)).identity)
            if stop.wait(0.03):
                break
    return sent


def serve_one_model(nodes, other_than):
    def agreed():
        versions = {node.health()["model"] for node in nodes}
        return len(versions) == 1 and not versions & {None, other_than} and versions.pop()

    return nodes[0].wait_for(agreed, "one new model on every node")


def test_no_message_and_no_label_is_lost(tmp_path):
    with ExitStack() as stack:
        database = stack.enter_context(Postgres()).start()
        flags = "--store", database.new_database(), "--workers", "1"

        def start(name, config):
            return stack.enter_context(Daemon(tmp_path / name, *flags, config=config))

        first = start("first", LEARNING)
        first.wait_for(lambda: first.events("this node trains"))
        second, scanner = start("second", LEARNING), start("scanner", LEARNING + "enabled = false")
        second.teach(30)
        version = serve_one_model([first, second, scanner], None)
        assert not second.events("this node trains")

        stop, pool = threading.Event(), stack.enter_context(ThreadPoolExecutor())
        stack.callback(stop.set)
        flow = pool.submit(send_until, stop, scanner)

        second.drop("spam", [spam(100)])
        first.trainer()
        assert first.crash() == []
        version = serve_one_model([second, scanner], version)

        database.kill()
        second.drop("spam", [spam(101)])
        assert scanner.run("learn", "--spam", "-", stdin=pitch()).returncode == 0
        assert first.run("learn", "--ham", "-", stdin=ham(102)).returncode == 0
        first.restart()
        assert b"X-Mailfilter: ham" in first.deliver(ham(200))
        outage = scanner.run("status", "--json").stdout.decode()
        assert json.loads(outage)["model"] == version

        database.start()
        nodes = [first, second, scanner]
        for node in nodes:
            node.wait_for(lambda node=node: node.metric("examples") == 64, "every label")
            node.wait_for(lambda node=node: node.metric("examples_untrained") == 0, "a training")
        serve_one_model(nodes, version)
        assert b"X-Mailfilter: spam" in second.deliver(pitch("Bob"))

        stop.set()
        sent = flow.result()
        delivered = [Message(path.read_bytes()) for path in scanner.maildir.glob("new/*")]
        assert sorted(message.identity for message in delivered) == sorted(sent)
        assert not any("unscanned" in message.header("x-mailfilter") for message in delivered)
        for process in database.processes():
            with suppress(psutil.NoSuchProcess):
                process.suspend()
                stack.callback(process.resume)
        assert b"queued" in second.run("learn", "--ham", "-", stdin=ham(103)).stdout
        assert second.stop() == 0, "a stalled database does not hold up a shutdown"
        assert PASSWORD not in outage + "".join(node.log_file.read_text() for node in nodes)


def test_a_node_whose_plugins_do_not_fit_says_so_and_keeps_its_model(tmp_path):
    plugin = (
        "import mailfilter\n@mailfilter.hookimpl\ndef mailfilter_extractors(): return {'own': lambda: %s}"
    )
    store = f"sqlite:///{tmp_path}/shared.sqlite"
    trainer, lacking, differing = (Site(tmp_path / name, store=store) for name in "abc")
    version = trainer.teach(15)
    for site, code in ((trainer, "lambda m: ['a']"), (differing, "lambda m: ['b']")):
        (site.folder / "own.py").write_text(plugin % code)
        site.configure('[plugins]\nfolder = "."', ensemble=ONE_MEMBER.replace('"words"', '"words", "own"'))
    for site in (lacking, differing):
        site.scan()
    trainer.run("train")
    for site, why in ((lacking, "no extractor is named 'own'"), (differing, "other plugins or versions")):
        assert site.verdict(ham(99)) == "ham"
        assert site.status()["model"] == version
        assert why in site.run("status")
