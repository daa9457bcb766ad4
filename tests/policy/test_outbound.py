import pytest

from mailfilter.policy.decision import Action
from mailfilter.policy.stamp import stamp
from tests.support.frontends import CERTAIN
from tests.support.office import ANN, BOB, Office, letter

FAR = "omar@northwind.example"
RECEIVED = (
    "Received: from {helo} (unknown [{client}])\r\n\t(using TLSv1.3 with cipher X\r\n\t key-exchange Y)\r\n"
    "{login}\tby mx.example.com (Postfix) with {protocol} id 4A\r\n\tfor <x@y.example>; Sat, 2 Jan 2027\r\n"
)


def received(protocol="ESMTPSA", client="192.0.2.1", helo="pc", login=""):
    return RECEIVED.format(protocol=protocol, client=client, helo=helo, login=login).encode()


@pytest.mark.parametrize(
    ("top", "envelope", "outbound"),
    [
        (b"", {"user": "ann"}, True),
        (b"", {"client": "198.51.100.7"}, True),
        (b"", {"client": "127.0.0.1"}, False),
        (b"", {"client": None, "peer": "198.51.100.7"}, False),
        (received(), {"frontend": "smtp"}, True),
        (received("ESMTPA", "IPv6:2001:db8::1"), {"frontend": "smtp", "client": "2001:db8::1"}, True),
        (received(), {"frontend": "milter"}, False),
        (received(), {"frontend": "smtp", "unchecked_headers": True}, False),
        (received(), {"frontend": "smtp", "client": None}, False),
        (received(client="192.0.2.2"), {"frontend": "smtp"}, False),
        (received("ESMTPS") + received(), {"frontend": "smtp"}, False),
        (received("ESMTPS", helo="x by y (Postfix) with ESMTPSA"), {"frontend": "smtp"}, False),
    ],
)
def test_only_a_login_or_our_own_network_makes_mail_outbound(tmp_path, top, envelope, outbound):
    office = Office(tmp_path, own_networks=["198.51.100.0/24"])
    assert office.receive(top + letter(ANN), **envelope).envelope.outbound is outbound


def test_the_login_is_read_where_postfix_writes_it(tmp_path):
    raw = received(login="\t(Authenticated sender: ann)\r\n") + letter(ANN)
    assert Office(tmp_path).receive(raw, frontend="smtp").envelope.user == "ann"


def test_outbound_spam_leaves_with_no_verdict_and_is_never_held(tmp_path):
    office = Office(tmp_path, quarantine=0.9, reject=0.99, block=["example.com"], subject_tag="[SPAM]")
    raw = letter(ANN, score=CERTAIN)
    decision = office.receive(raw, user="ann")
    assert (decision.verdict, decision.action, decision.reason) == ("spam", "deliver", "outbound")
    marked = b"X-Spam-Flag: YES\r\nX-Mailfilter: spam\r\n" + raw
    head, offset = stamp(marked, decision, "[SPAM]", 1 << 20)
    assert head + marked[offset:] == raw


@pytest.mark.parametrize(("strongest", "action"), [(Action.REJECT, "reject"), (Action.QUARANTINE, "deliver")])
def test_outbound_spam_may_be_rejected_where_its_sender_is_told(tmp_path, strongest, action):
    office = Office(tmp_path, outbound={"spam": "reject"})
    assert office.receive(letter(ANN, score=CERTAIN), user="ann", strongest=strongest).action == action


@pytest.mark.parametrize(("compromised", "then"), [("alert", "deliver"), ("defer", "defer")])
@pytest.mark.parametrize("limit", ["spam_per_hour", "recipients_per_hour"])
def test_an_account_past_a_limit_is_named_once_and_may_be_deferred(
    tmp_path, caplog, limit, compromised, then
):
    office = Office(tmp_path, outbound={limit: 3, "compromised": compromised})
    assert [office.send(FAR, score=CERTAIN).action for _ in range(5)] == ["deliver"] * 3 + [then] * 2
    assert office.send(FAR, BOB).action == "deliver"
    assert [record.account for record in caplog.records] == [ANN]


def test_every_spelling_of_a_login_counts_towards_one_limit(tmp_path):
    office = Office(tmp_path, outbound={"spam_per_hour": 2, "compromised": "defer"})
    logins = "ann+1@example.com", "Ann+2@example.com", "ann@example.com."
    actions = [office.receive(letter(ANN, score=CERTAIN), user=login).action for login in logins]
    assert actions == ["deliver", "deliver", "defer"]


def test_mail_flows_when_the_counts_are_damaged(tmp_path):
    (tmp_path / "outbound.sqlite").write_bytes(b"rubbish" * 1000)
    office = Office(tmp_path, outbound={"recipients_per_hour": 1, "compromised": "defer"})
    assert [office.send(FAR).action for _ in range(2)] == ["deliver", "defer"]
