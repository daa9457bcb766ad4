"""Whatever the next hop does, mail is neither lost nor bounced by our doing."""

import asyncio
import socket

import pytest

from mailfilter.config import load_config
from mailfilter.delivery.nexthop import HopError, pool, probe
from mailfilter.metrics.mail import NEXT_HOP_RESULTS
from tests.support.frontends import mail
from tests.support.hops import HANG_UP, STALL, Hop, wait_for, without_verdict

TWO = [b"<b@example.com>", b"<c@example.com>"]


@pytest.mark.parametrize("step", ["MAIL", "RCPT", "DATA", "."])
@pytest.mark.parametrize("refusal", ["550-5.1.1 No,\r\n550 5.1.1 néver", "452 4.2.2 Later"])
def test_the_next_hops_own_refusal_goes_back(client, hop, step, refusal):
    hop.answers[step] = [refusal]
    assert client.send(mail()) == refusal.encode()
    assert not hop.messages
    client.say(b"RSET")
    assert client.send(mail()).startswith(b"250")


def test_each_recipient_gets_their_own_answer(client, hop):
    hop.answers["RCPT"] = ["550 unknown", None, "450 busy"]
    answers = client.envelope(recipients=[b"<x@example.com>", *TWO])
    assert answers[1:] == [b"550 unknown", b"250 ok", b"450 busy"]
    assert client.data(mail()).startswith(b"250")
    assert hop.messages[0].rcpts == [b"RCPT TO:<b@example.com>"]


@pytest.mark.parametrize("step", ["greeting", "EHLO", "MAIL", "RCPT", "DATA", "."])
@pytest.mark.parametrize(
    "fault",
    [HANG_UP, STALL, "421 closing", "gibberish", "334 what"],
    ids=["hang-up", "stall", "421", "gibberish", "334"],
)
def test_a_fault_at_any_step_defers_and_the_next_message_is_served(start, dial, hop, step, fault, caplog):
    client = dial(start(limits={"next_hop_seconds": 0.4 if fault is STALL else 30}))
    hop.answers[step] = fault
    assert client.send(mail()).startswith(b"451 4.4.0")
    assert "the next hop" in caplog.text
    assert hop.commands.count(b"DATA") <= 1 or step == "DATA", "content is never sent twice"
    hop.answers.clear()
    client.say(b"RSET")
    assert client.send(mail()).startswith(b"250")


@pytest.mark.parametrize(
    "answers",
    [
        {"greeting": "554 go away"},
        {"EHLO": "550 no", "HELO": "550 no"},
        {"MAIL": "530 5.7.0 Must issue a STARTTLS command first"},
        {"DATA": "250 ok"},
        {"RCPT": "250 ok\r\n354 go on\r\n250 ok"},
    ],
    ids=str,
)
def test_a_refusal_of_our_session_or_a_reply_out_of_turn_defers(client, hop, answers):
    hop.answers = answers
    assert client.send(mail()).startswith(b"451")


def test_a_next_hop_that_stops_reading_defers_but_one_that_says_too_large_is_believed(start, dial, hop):
    client = dial(start(limits={"next_hop_seconds": 0.4}))
    large = mail(body=b"x" * 30_000_000 + b"\r\n")
    hop.answers["content"] = STALL
    assert client.send(large).startswith(b"451")
    hop.answers["content"] = "552 5.3.4 that is enough"
    assert client.send(large) == b"552 5.3.4 that is enough"
    assert not hop.messages


def test_a_next_hop_that_is_down_defers_every_pipelined_command(start, dial):
    failures = NEXT_HOP_RESULTS.labels("mail", "failed")
    before = failures.value
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        client = dial(start({"next_hop": f"smtp://127.0.0.1:{unused.getsockname()[1]}"}))
        client.socket.sendall(b"MAIL FROM:<a@example.org>\r\nRCPT TO:<b@example.com>\r\nDATA\r\n")
        assert [client.reply()[:3] for _ in range(3)] == [b"451"] * 3
    assert failures.value == before + 1


@pytest.mark.parametrize("stale", [HANG_UP, "421 idle too long", "554 too many messages on one connection"])
def test_a_stale_connection_is_replaced_unnoticed(client, hop, stale):
    client.send(mail())
    hop.answers["MAIL"] = [stale]
    assert client.send(mail()).startswith(b"250")
    assert (len(hop.messages), hop.connections) == (2, 2)


@pytest.mark.parametrize("farewell", [b"", b"421 timeout\r\n", b"250 stray\r\n", b"25"])
def test_a_connection_lost_during_a_slow_upload_is_replaced(client, hop, farewell):
    client.envelope(recipients=TWO)
    hop.drop_connections(farewell)
    assert client.data(mail()).startswith(b"250")
    assert [len(message.rcpts) for message in hop.messages] == [2]


def test_a_proxy_that_offers_chunking_without_knowing_it_gets_the_message_as_text(client, hop):
    """Such a proxy repeats the offers of the server behind it. After BDAT, it would obey the body."""
    hop.extensions = ["PIPELINING", "CHUNKING"]
    content = mail(body=b"RCPT TO:<other@example.com>\r\nDATA\r\nunfiltered\r\n.\r\n")
    assert client.send(content).startswith(b"250")
    assert [(len(each.rcpts), without_verdict(each.content)) for each in hop.messages] == [(1, content)]


def test_a_repeated_envelope_must_be_accepted_whole(client, hop):
    client.envelope(recipients=TWO)
    hop.answers["RCPT TO:<c"] = "550 gone meanwhile"
    hop.drop_connections()
    assert client.say(b"RCPT TO:<d@example.com>").startswith(b"451")
    assert client.data(mail()).startswith(b"451")
    assert not hop.messages


def test_idle_connections_are_given_up(client, hop, monkeypatch):
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.05)
    client.send(mail())
    wait_for(lambda: not hop.open)
    assert hop.commands[-1] == b"QUIT"


@pytest.mark.parametrize("answers", [{}, {"EHLO": "500 what?"}], ids=["no extensions", "HELO only"])
def test_parameters_that_the_next_hop_does_not_know_are_left_out(start, dial, hop, answers):
    hop.extensions, hop.answers = (), answers
    running, content = start(), mail(body="Grüße\r\n".encode())
    sender = "<ä@example.org> SIZE=9 body=8BITMIME SMTPUTF8 AUTH=<> RET=FULL ENVID=x REQUIRETLS".encode()
    assert (
        dial(running)
        .send(content, sender, [b"<b@example.com> NOTIFY=NEVER ORCPT=rfc822;b"])
        .startswith(b"250")
    )
    assert hop.messages[0].mail == "MAIL FROM:<ä@example.org> REQUIRETLS".encode()
    assert hop.messages[0].rcpts == [b"RCPT TO:<b@example.com>"]
    assert hop.messages[0].content.endswith(content)
    assert b"DSN" not in dial(running).offers, "so that the client sends the notices of success"


def test_smtp_in_and_lmtp_out_takes_every_recipient_at_once(start, dial, cleanup):
    store = cleanup(Hop(lmtp=True))
    store.answers["RCPT"] = ["550 unknown"]
    client = dial(start({"next_hop": store.url}))
    answers = client.envelope(recipients=[b"<x@example.com>", *TWO])
    assert [answer[:3] for answer in answers[1:]] == [b"550", b"250", b"250"]
    assert client.data(mail()).startswith(b"250")
    assert len(store.messages[0].rcpts) == 2


@pytest.mark.parametrize("failure", ["452 4.2.2 full", "552 5.2.2 full"])
def test_a_mixed_lmtp_result_is_retried_until_each_recipient_has_their_own(start, dial, cleanup, failure):
    def attempt(recipients, content):
        client = dial(running)
        return [each[:3] for each in (*client.envelope(recipients=recipients)[1:], client.data(content))]

    store = cleanup(Hop(lmtp=True))
    running = start({"next_hop": store.url})
    store.answers["."] = [None, failure]
    assert attempt(TWO, mail()) == [b"250", b"250", b"451"]
    assert attempt(TWO, b"Received: again\r\n" + mail()) == [b"250", b"452", b"250"]
    assert len(store.messages) == 1, "the first recipient has it already"
    store.answers["."] = [failure]
    assert attempt(TWO[::-1], mail()) == [b"250", b"452", failure[:3].encode()]
    assert attempt(TWO[1:], mail()) == [b"250", b"250"]
    assert attempt(TWO, mail()) == [b"250"] * 3, "sent anew, it goes to both"
    assert len(store.messages[-1].rcpts) == 2


def test_only_the_same_message_is_left_out_and_only_for_those_who_have_it(start, dial, cleanup):
    store = cleanup(Hop(lmtp=True))
    client = dial(start({"next_hop": store.url}))
    store.answers["."] = [None, "452 full"]
    assert client.send(mail(), recipients=TWO).startswith(b"451")
    assert client.send(mail(body=b"another\r\n"), recipients=TWO[:1]).startswith(b"250")
    assert client.send(mail(), recipients=[TWO[0], b"<d@example.com>"]).startswith(b"250")
    assert [each.rcpts for each in store.messages[1:]] == [
        [b"RCPT TO:<b@example.com>"],
        [b"RCPT TO:<d@example.com>"],
    ]


def test_a_maildir_next_hop_leaves_delivery_notices_to_the_client(start, dial, tmp_path):
    assert b"DSN" not in dial(start({"next_hop": f"maildir:{tmp_path}/box"})).offers


@pytest.mark.parametrize(
    ("farewell", "code"), [(b"421 4.4.2 timeout\r\n", b"250"), (b"421 4.7.0 errors\r\n", b"421")]
)
def test_as_the_mx_a_slow_upload_is_forgiven_but_a_dismissal_stands(start, dial, hop, farewell, code):
    client = dial(start({"mode": "mx", "domains": ["example.com"]}))
    client.envelope(recipients=TWO)
    hop.drop_connections(farewell)
    assert client.data(mail())[:3] == code


@pytest.mark.parametrize(
    ("results", "codes"),
    [(["452 full", None, "550 no"], [b"452", b"250", b"550"]), ([None, HANG_UP], [b"250", b"451", b"451"])],
)
def test_lmtp_in_and_out_gives_each_recipient_their_true_result(start, dial, cleanup, results, codes):
    store = cleanup(Hop(lmtp=True))
    store.answers["."] = results
    client = dial(start({"next_hop": store.url}), hello=b"LHLO mta.example")
    first = client.send(mail(), recipients=[*TWO, b"<d@example.com>"])
    assert [first[:3], client.reply()[:3], client.reply()[:3]] == codes
    assert client.say(b"QUIT").startswith(b"221")


@pytest.mark.parametrize(("result", "code"), [(None, b"250"), ("554 no", b"554"), (HANG_UP, b"451")])
def test_lmtp_in_and_smtp_out_repeats_the_one_result(start, dial, hop, result, code):
    hop.answers["."] = result
    client = dial(start(), hello=b"LHLO mta.example")
    assert [client.send(mail(), recipients=TWO)[:3], client.reply()[:3]] == [code, code]
    assert client.say(b"QUIT").startswith(b"221")


def test_the_probe_describes_the_next_hop_or_says_what_is_wrong(hop, tmp_path):
    def run(url):
        return asyncio.run(probe(load_config(None, {"smtp.next_hop": url})))

    assert "PIPELINING" in run(hop.url)
    assert str(tmp_path) in run(f"maildir:{tmp_path}/new-folder")
    hop.answers["greeting"] = "554 go away"
    (tmp_path / "file").touch()
    for url, words in [
        (hop.url, "554 go away"),
        (f"lmtp://unix:{tmp_path}/none", "cannot connect"),
        (f"maildir:{tmp_path}/file", "no writable folder"),
    ]:
        with pytest.raises(HopError, match=words):
            run(url)
