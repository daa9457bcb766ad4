"""A reload lets its old workers go, and costs a mail server with open milter connections nothing."""

import smtplib
from contextlib import ExitStack, closing

import psutil

from tests.support.clients import Milter, milter_steps
from tests.support.daemon import ANY_PORT, Daemon, running
from tests.support.hops import Hop, wait_for
from tests.support.mail import ham, spam
from tests.support.postfix import Postfix


def reload_and_see_the_old_workers_go(daemon):
    old = [psutil.Process(pid) for pid in daemon.health()["workers"]]
    assert daemon.reload()["event"] == "reloaded"
    daemon.wait_for(lambda: not any(map(running, old)), "the old workers to leave")


def test_postfix_goes_on_from_any_point_of_its_clients_sessions(tmp_path, model):
    with ExitStack() as stack:
        daemon = stack.enter_context(Daemon(tmp_path, "--milter", ANY_PORT).install(model))
        hop, postfix = stack.enter_context(Hop()), stack.enter_context(closing(Postfix()))
        postfix.start(["milter.main.cf"], daemon.listeners, hop.url)
        fresh, between, uploading = (
            stack.enter_context(smtplib.SMTP(*postfix.address, "client.example", 60, ("127.0.0.9", 0)))
            for _ in range(3)
        )
        for client in (between, uploading):
            client.sendmail("a@example.net", ["ann@example.com"], ham(1))
        uploading.mail("a@example.net")
        uploading.rcpt("ann@example.com")
        assert uploading.docmd("DATA")[0] == 354
        uploading.send(spam(901))

        reload_and_see_the_old_workers_go(daemon)
        reload_and_see_the_old_workers_go(daemon)

        assert uploading.docmd(".")[0] == 250
        for client in (fresh, between):
            client.sendmail("a@example.net", ["ann@example.com"], spam(902))
        wait_for(lambda: len(hop.messages) == 5)
        judged = daemon.wait_for(lambda: daemon.events("message")[4:] and daemon.events("message")[2:])
        assert [(each["verdict"], each["client"], each["recipients"]) for each in judged] == [
            ("spam", "127.0.0.9", ["ann@example.com"])
        ] * 3


def test_hundreds_are_handed_over_even_in_the_middle_of_a_packet(tmp_path, model):
    with Daemon(tmp_path, "--milter", ANY_PORT).install(model) as daemon, ExitStack() as stack:
        milters = [stack.enter_context(closing(Milter(daemon.listeners.milter))) for _ in range(400)]
        steps = milter_steps(spam(903))
        sent, cut = b"".join(steps), len(steps[0]) + len(steps[1]) + 3
        for milter in milters:
            milter.socket.sendall(sent[:cut])
        reload_and_see_the_old_workers_go(daemon)
        for milter in milters:
            milter.socket.sendall(sent[cut:])
            assert b"X-Spam-Flag\0 YES" in b"".join(milter.answer())
