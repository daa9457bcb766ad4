import shutil
import ssl

import pytest

from mailfilter.api.errors import ConfigError
from tests.support.frontends import mail, make_certificate
from tests.support.hops import Hop


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    return [make_certificate(folder, name) for name in ("first", "second")]


@pytest.fixture
def secure(start, pairs, tmp_path):
    install(pairs[0], tmp_path)
    return start({"tls_certificate": "live.pem", "tls_key": "live.key"})


def install(pair, folder):
    for path in pair:
        shutil.copy(path, folder / f"live{path.suffix}")


def start_tls(client, pair, pipelined=b""):
    assert client.say(b"STARTTLS" + pipelined).startswith(b"220")
    client.start_tls(ssl.create_default_context(cafile=pair[0]))


def test_starttls_forgets_all_that_came_in_plain_text(secure, dial, pairs, hop):
    client = dial(secure)
    assert b"STARTTLS" in client.offers
    client.envelope()
    start_tls(client, pairs[0], b"\r\nEHLO injected")
    assert client.say(b"DATA").startswith(b"503")
    offers = client.say(b"EHLO client.example")
    assert b"STARTTLS" not in offers and b"AUTH" not in offers
    assert client.say(b"STARTTLS").startswith(b"503")
    content = mail(body=b"line\r\n" * 500_000)
    assert client.send(content).startswith(b"250")
    assert hop.messages[0].content.endswith(content)
    assert client.say(b"QUIT").startswith(b"221")


def test_a_renewed_certificate_is_used_at_once_and_a_broken_one_is_not(secure, dial, pairs, tmp_path):
    install(pairs[1][:1], tmp_path)  # the key has yet to follow
    start_tls(dial(secure), pairs[0])
    install(pairs[1], tmp_path)
    start_tls(dial(secure), pairs[1])


@pytest.mark.parametrize("handshake", [b"", b"not TLS at all\r\n"])
def test_a_failed_handshake_ends_only_that_connection(secure, dial, handshake):
    client = dial(secure)
    client.say(b"STARTTLS")
    client.socket.sendall(handshake)
    client.close()
    assert dial(secure).send(mail()).startswith(b"250")


def test_without_a_certificate_there_is_no_starttls(client, start):
    assert b"STARTTLS" not in client.offers
    assert client.say(b"STARTTLS").startswith(b"454")
    with pytest.raises(ConfigError, match=r"smtp\.tls_certificate: cannot use .*missing\.pem"):
        start({"tls_certificate": "missing.pem"})


@pytest.mark.parametrize(
    ("level", "trusted", "answers", "code"),
    [
        ("encrypt", None, {}, b"250"),
        ("verify", 0, {}, b"250"),
        ("verify", 1, {}, b"451"),
        ("encrypt", None, {"STARTTLS": "502 no TLS here"}, b"451"),
        ("encrypt", None, {"STARTTLS": "220 go on\r\n250 injected"}, b"451"),
    ],
)
def test_tls_to_the_next_hop_holds_or_mail_waits(start, dial, cleanup, pairs, level, trusted, answers, code):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*pairs[0])
    hop = cleanup(Hop(tls=context))
    hop.answers = answers
    authority = {} if trusted is None else {"next_hop_ca": str(pairs[trusted][0])}
    client = dial(start({"next_hop": hop.url, "next_hop_tls": level, **authority}))
    assert client.send(mail(body=b"line\r\n" * 300_000)).startswith(code)
    assert hop.commands[1] == b"STARTTLS"
    assert any(command.startswith(b"MAIL") for command in hop.commands) == (code == b"250")
