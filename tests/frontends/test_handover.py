"""An overloaded worker passes a reused SMTP connection on, and its client notices nothing."""

import pytest

from mailfilter.frontends.handover import Handover
from tests.support.clients import Smtp
from tests.support.frontends import Filter
from tests.support.hops import Hop

MESSAGE = b"Subject: hello\r\n\r\nText.\r\n"
TWO = (b"<b@example.com>", b"<c@example.com>")


@pytest.mark.parametrize(("hello", "frontend"), [(b"EHLO", "smtp"), (b"HELO", "smtp"), (b"LHLO", "lmtp")])
def test_a_connection_that_is_passed_on_keeps_its_hello(tmp_path, cleanup, monkeypatch, hello, frontend):
    hop, handover, taken = cleanup(Hop()), Handover(), []
    running = cleanup(Filter(tmp_path, smtp={"next_hop": hop.url}))
    take = handover.take
    monkeypatch.setattr(handover, "take", lambda: taken.append(take()) or taken[-1])
    monkeypatch.setattr("mailfilter.frontends.connections.Connections.relief", lambda _: handover)
    running.share_connections(handover)
    client = cleanup(Smtp(running.smtp, hello + b" client.example"))
    for _ in range(4):
        assert client.send(MESSAGE, recipients=TWO).startswith(b"250")
        assert frontend == "smtp" or client.reply().startswith(b"250")
    assert client.say(b"QUIT").startswith(b"221")
    assert len(taken) == 3 and len(hop.messages) == 4
    assert {outcome.decision.envelope.frontend for outcome in running.outcomes} == {frontend}


def test_a_connection_with_commands_waiting_stays(tmp_path, cleanup, monkeypatch):
    hop, handover = cleanup(Hop()), Handover()
    running = cleanup(Filter(tmp_path, smtp={"next_hop": hop.url}))
    monkeypatch.setattr("mailfilter.frontends.connections.Connections.relief", lambda _: handover)
    client = cleanup(Smtp(running.smtp))
    assert client.send(MESSAGE).startswith(b"250")
    client.envelope()
    client.say(b"DATA")
    assert client.say(MESSAGE + b".\r\nQUIT").startswith(b"250")
    assert client.reply().startswith(b"221")
    assert handover.take() is None
