"""Seeded properties of the parsers, against plain models of them, and a bounded fuzz of the live ports."""

import random
import socket
import zlib
from contextlib import suppress
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from mailfilter.delivery.lines import to_crlf
from mailfilter.delivery.nexthop.connection import ReplyReader
from mailfilter.delivery.nexthop.server import stuffed
from mailfilter.delivery.paths import MailPath
from mailfilter.delivery.reply import HopError
from mailfilter.frontends.milter.wire import PacketReader
from mailfilter.frontends.smtp.data import DataReader
from mailfilter.scoring.result import Result
from tests.support.clients import connect, crlf, dotted, milter_steps, packet, spamd_request
from tests.support.frontends import SPAM, mail

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)
cuts = st.lists(st.integers(0, 60), max_size=12)


def made_of(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=25).map(b"".join)


def split(data, offsets):
    return [data[start:end] for start, end in pairwise([0, *sorted(offsets), None])]


awkward = made_of(b"\r", b"\n", b"\r\n", b".", b"\r\n.", b"x", b"\0")


@seeded
@given(awkward, cuts)
def test_data_is_read_as_line_by_line_however_it_is_split(text, offsets):
    wire = text + b"\r\n.\r\nQUIT\r\n"
    lines = wire.split(b"\r\n")
    end = lines.index(b".")
    reader, content, chunks = DataReader(), b"", split(wire, offsets)
    while reader.rest is None:
        content += reader.feed(chunks.pop(0))
    assert content == crlf(b"".join(line.removeprefix(b".") + b"\r\n" for line in lines[:end]))
    assert reader.rest + b"".join(chunks) == b"\r\n".join(lines[end + 1 :])


@seeded
@given(awkward, cuts)
def test_what_we_send_has_no_lone_dot_whatever_counts_as_a_line_end(text, offsets):
    content = to_crlf(text + b"\r\n")
    assert content == crlf(text + b"\r\n")
    wire = b"".join(stuffed(split(content, offsets)))
    assert wire + b".\r\n" == dotted(content)
    assert b"." not in wire.splitlines()


@seeded
@given(made_of(b"250 ", b"250-", b"550-", b"550 ", b"250", b"\r\n", b"\n", b"\r", b"\0", b"x", b"\xff"), cuts)
def test_a_reply_is_refused_or_well_framed_however_it_is_split(data, offsets):
    def read(chunks):
        reader = ReplyReader()
        with suppress(HopError):
            return [reply for chunk in chunks for reply in reader.feed(chunk)]

    replies = read(split(b"250-" + data, offsets))
    assert replies == read([b"250-" + data])
    for reply in replies or ():
        *lines, last, nothing = reply.wire.split(b"\r\n")
        assert all(line.startswith(b"%d-" % reply.code) for line in lines)
        assert last[:4].rstrip() == b"%d" % reply.code and not nothing
        assert min(b"".join([*lines, last])) >= 32


@seeded
@given(st.lists(st.binary(min_size=1, max_size=20)), cuts)
def test_milter_packets_survive_any_split(packets, offsets):
    reader, wire = PacketReader(), b"".join(packet(each[:1], each[1:]) for each in packets)
    assert [each for chunk in split(wire, offsets) for each in reader.feed(chunk)] == packets


@seeded
@given(made_of(b"<", b">", b'"', b"\\", b" ", b"a@b", b"\r", b" SIZE=1", b" X=y"))
def test_a_path_is_refused_or_kept_whole(text):
    if path := MailPath.parse(b"FROM", b"from:" + text):
        assert b"\r" not in text and path.address in text
        assert path.for_server({b"SIZE"}) == b"from:" + text
        assert path.address in path.for_server(())


def mutations(seed, count):
    chance = random.Random(seed)
    for _ in range(count):
        data = bytearray(seed)
        for _ in range(chance.randint(1, 4)):
            at, source = chance.randrange(len(data) + 1), chance.randrange(len(seed))
            choices = [
                b"",
                b"\r",
                b"\n",
                b"\0",
                b"\r\n.\r\n",
                chance.randbytes(2),
                seed[source : source + 40],
            ]
            data[at : at + chance.choice([0, 1, 9])] = chance.choice(choices)
        yield bytes(data)


def test_fuzzed_conversations_raise_nothing_and_relay_only_clean_lines(start, dial, hop, caplog):
    hop.extensions += ("XFORWARD ADDR",)
    running = start(
        scan=lambda *_: Result(SPAM, threshold=0.9),
        policy={"subject_tag": "[SPAM]"},
        spamd={"tell_peers": ["127.0.0.1"]},
    )
    content = mail(SPAM, b"X-Mailfilter: forged\r\n", b".dot\r\n")
    envelope = b"EHLO x\r\nXFORWARD ADDR=192.0.2.1\r\nMAIL FROM:<a@b> SIZE=9\r\nRCPT TO:<c@d>\r\nDATA\r\n"
    opening = packet(b"O", b"\0\0\0\x06\0\0\x01\xff\0\x1f\xff\xff") + packet(b"C", b"h\x004\0\x19192.0.2.1\0")
    posted = b"POST /checkv2 HTTP/1.1\r\nRcpt: <c@d>\r\nContent-Length: %d\r\n\r\n" % len(content)
    seeds = [
        (running.rspamd, posted + content),
        (running.smtp, envelope + dotted(content) + b"QUIT\r\n"),
        (running.milter, opening + b"".join(milter_steps(content))),
        (running.spamd, spamd_request(b"PROCESS", content, b"User: u\r\n")),
        (
            running.spamd,
            spamd_request(b"TELL", zlib.compress(content), b"Compress: zlib\r\nRemove: local\r\n"),
        ),
    ]
    for address, seed in seeds:
        for data in mutations(seed, 500):
            with connect(address) as connection, suppress(ConnectionError):
                connection.sendall(data)
                with suppress(OSError):  # it has closed already
                    connection.shutdown(socket.SHUT_WR)
                connection.makefile("rb").read()
    assert not [record.message for record in caplog.records if record.levelname == "ERROR"]
    assert len(hop.messages) > 50 and len(running.outcomes) > 200
    assert all(message.content == crlf(message.content) for message in hop.messages)
    assert all(b"\r" not in command and b"\n" not in command for command in hop.commands)
    assert dial(running).send(mail()).startswith(b"250")


def test_rubbish_after_our_goodbye_logs_no_error(start, caplog):
    running = start()
    with connect(running.smtp) as connection, suppress(ConnectionError):
        connection.sendall(b"RUBBISH\r\n" * 1000)
        connection.makefile("rb").read()
    running.drain().result(30)
    assert not [record.message for record in caplog.records if record.levelname == "ERROR"]
