"""Past a limit, a quick and correct reply; and draining."""

import errno
import gc
import io
import socket
import time
from contextlib import closing, suppress

import pytest

from mailfilter.config.serving import MEGABYTE
from mailfilter.frontends import MilterSession, SmtpSession, SpamdSession, connections, spool
from mailfilter.metrics.mail import OPEN_CONNECTIONS, SPOOL_BYTES
from tests.support.clients import Client, Milter, Smtp, dotted, milter_steps, spamd, spamd_request
from tests.support.frontends import SPAM, mail
from tests.support.hops import STALL, wait_for

LINE = b"x" * 1022 + b"\r\n"
LARGE_HEADERS = [b"X-Pad: " + LINE, b"X-Pad: x\r\n" * 100, b"X-Mailfilter:\r\n" + b" x\r\n" * 300]
MX = {"mode": "mx", "domains": ["example.com"], "peers": []}


def test_a_closed_connection_is_freed_without_a_garbage_collection(start):
    def sessions():
        return sum(type(each) in (SmtpSession, MilterSession, SpamdSession) for each in gc.get_objects())

    running = start()
    gc.collect()
    gc.disable()
    try:
        before = sessions()
        with closing(Smtp(running.smtp)) as smtp, closing(Milter(running.milter)) as milter:
            assert smtp.send(mail()).startswith(b"250") and milter.send(mail())[-1] == b"c"
            assert sessions() == before + 2
        assert b"Spam: False" in spamd(running.spamd, spamd_request(b"CHECK", mail()))
        wait_for(lambda: sessions() == before)
    finally:
        gc.enable()


def test_size(start, dial, hop):
    client = dial(start(limits={"message_bytes": len(mail())}))
    assert b"250-SIZE %d\r\n" % len(mail()) in client.offers
    assert client.say(b"MAIL FROM:<a@example.org> SIZE=%d" % (len(mail()) + 1)).startswith(b"552")
    assert client.send(mail(body=b"Hello..\r\n")).startswith(b"552")
    assert client.send(mail(body=b"x" * 5_000_000 + b"\r\n")).startswith(b"552")
    assert client.send(mail()).startswith(b"250")
    assert len(hop.messages) == 1


@pytest.mark.parametrize("header", LARGE_HEADERS, ids=len)
def test_header_size(start, dial, header):
    client = dial(start({"mode": "before-queue"}, limits={"header_bytes": 1000}))
    assert client.send(mail(headers=header)).startswith(b"552 5.3.4 The message's header")
    assert client.send(mail(body=header)).startswith(b"250")


@pytest.mark.parametrize("header", LARGE_HEADERS, ids=len)
@pytest.mark.parametrize("smtp", [{}, {"mode": "after-queue"}], ids=len)
def test_a_large_header_is_filtered_where_a_refusal_would_bounce(start, dial, hop, smtp, header):
    client = dial(start(smtp, limits={"header_bytes": 1000}))
    late = b"x-spam-flag: NO\r\nX-Spam-Status: No\r\n"
    assert client.send(b"X-Spam-Status: No\r\n" + mail(SPAM, header + late)).startswith(b"250")
    kept = b"" if header.startswith(b"X-Mailfilter") else header
    ours, found, rest = hop.messages[0].content.partition(mail(SPAM, kept))
    assert found and not rest
    assert ours.startswith(b"X-Spam-Flag: YES\r\n") and b"X-Spam-Status: No" not in ours


def test_shadow_mode_refuses_no_header(start, dial, hop):
    running = start({"mode": "before-queue"}, policy={"shadow": True}, limits={"header_bytes": 1000})
    message = mail(SPAM, LARGE_HEADERS[0])
    assert dial(running).send(message).startswith(b"250")
    assert hop.messages[0].content == message


def test_recipients(start, dial, hop):
    client = dial(start(limits={"recipients": 2}))
    assert client.envelope(recipients=[b"<b@example.com>"] * 3)[-1].startswith(b"452")
    assert client.data(mail()).startswith(b"250")
    assert len(hop.messages[0].rcpts) == 2


def test_connections_in_all(start, dial, cleanup):
    running = start(limits={"connections": 2})
    first, _ = dial(running), dial(running)
    assert dial(running, hello=None).greeting.startswith(b"421")
    assert cleanup(Client(running.spamd)).file.read().startswith(b"SPAMD/1.1 75 ")
    assert cleanup(Client(running.milter)).file.read() == b""
    first.say(b"QUIT")
    assert dial(running).send(mail()).startswith(b"250")


def test_connections_per_peer_bind_strangers_only(start, dial):
    running = start(MX, limits={"connections_per_peer": 1})
    first = dial(running)
    assert dial(running, hello=None).greeting.startswith(b"421 4.7.0 Too many")
    first.say(b"QUIT")
    assert dial(running).greeting.startswith(b"220")
    trusting = start(limits={"connections_per_peer": 1})
    assert [dial(trusting).greeting[:3] for _ in range(2)] == [b"220"] * 2


def test_only_listed_peers_are_served(start, dial, cleanup):
    others = {"peers": ["192.0.2.0/24"]}
    running = start(others, milter=others, spamd=others)
    client = dial(running, hello=None)
    assert client.greeting.startswith(b"421") and client.reply() == b""
    assert cleanup(Client(running.spamd)).file.read().startswith(b"SPAMD/1.1 77 ")
    assert cleanup(Client(running.milter)).file.read() == b""


def test_the_spool_budget_defers_and_is_given_back(start, dial, hop):
    running, before = start(limits={"spool_bytes": 1, "message_bytes": 3 * MEGABYTE}), SPOOL_BYTES.value
    large, slow = mail(body=LINE * 2048), dial(running)
    slow.envelope()
    slow.say(b"DATA")
    slow.socket.sendall(large)
    wait_for(lambda: SPOOL_BYTES.value - before > 2 * MEGABYTE)
    assert not list(running.config.state.iterdir()), "the file has no name"
    assert dial(running).send(large).startswith(b"452")
    assert dial(running).send(mail()).startswith(b"250")
    slow.close()
    wait_for(lambda: SPOOL_BYTES.value == before)
    assert dial(running).send(large).startswith(b"250")


def test_many_small_messages_in_transit_spill_to_disk_too(start, dial, monkeypatch, hop):
    monkeypatch.setattr(spool, "MEMORY_PER_WORKER", 5000)
    running, before, content = start(), SPOOL_BYTES.value, mail(body=LINE * 2)
    clients = [dial(running) for _ in range(5)]
    for client in clients:
        client.envelope()
        client.say(b"DATA")
        client.socket.sendall(content)
    wait_for(lambda: SPOOL_BYTES.value - before > 5000)
    assert {client.say(b".")[:3] for client in clients} == {b"250"}
    assert all(message.content.endswith(content) for message in hop.messages)


def test_a_full_disk_defers_large_messages(client, hop, monkeypatch):
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(spool.tempfile, "TemporaryFile", lambda **_: Full())
    assert client.send(mail(body=LINE * 2048)).startswith(b"451")
    assert client.send(mail()).startswith(b"250")


def test_silence_ends_a_connection(start, dial, cleanup, hop):
    running = start(limits={"idle_seconds": 0.3})
    idle, uploading, checking = dial(running), dial(running), cleanup(Client(running.spamd))
    uploading.envelope()
    uploading.say(b"DATA")
    assert [client.reply()[:9] for client in (idle, uploading)] == [b"421 4.4.2"] * 2
    assert idle.reply() == checking.file.read() == b""
    assert not hop.messages


def test_a_steady_upload_and_a_slow_next_hop_are_not_silence(start, dial, hop):
    client = dial(start(limits={"idle_seconds": 0.4}))
    hop.answers["."] = STALL
    client.envelope()
    client.say(b"DATA")
    for _ in range(12):
        client.socket.sendall(b"drip\r\n")
        time.sleep(0.05)
    client.socket.sendall(b".\r\n")
    time.sleep(0.6)
    hop.release.set()
    assert client.reply().startswith(b"250")


def test_chatter_does_not_keep_a_connection_for_ever(start, dial, dial_milter):
    running = start(limits={"message_seconds": 0.3})
    client, milter = dial(running), dial_milter(running)
    assert wait_for(lambda: (reply := client.say(b"NOOP")) != b"250 OK" and reply).startswith(b"421")
    assert milter.packet() == b""


def test_a_client_that_never_reads_is_dropped(start, dial):
    gauge = OPEN_CONNECTIONS.labels("smtp")
    before, client = gauge.value, dial(start(limits={"idle_seconds": 0.2}))
    client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
    with suppress(ConnectionError):
        client.socket.sendall(b"EHLO x\r\n" * 100_000)
    wait_for(lambda: gauge.value == before)


def test_draining_lets_transactions_finish_and_closes_the_rest(start, dial, dial_milter, hop, monkeypatch):
    monkeypatch.setattr(connections, "DRAIN_IDLE_SECONDS", 0.1)
    running = start()
    idle, busy, milter = dial(running), dial(running), dial_milter(running)
    busy.envelope()
    drained = running.drain()
    assert idle.reply().startswith(b"421")
    with pytest.raises(ConnectionRefusedError):
        spamd(running.spamd, b"")
    busy.socket.sendall(b"DATA\r\n" + dotted(mail()) + b"MAIL FROM:<a@example.org>\r\n")
    assert [busy.reply()[:3] for _ in range(3)] == [b"354", b"250", b"421"]
    assert not drained.done()
    milter.socket.sendall(b"".join(milter_steps(mail())))
    assert milter.answer()[-1] == b"c"
    drained.result(30)
    wait_for(lambda: not hop.open)
