import base64

import pytest

from mailfilter import Envelope, Message
from mailfilter.builtin.checks.clamav import ClamAv, ClamdError
from tests.checks.zone import letter
from tests.support.clamd import NAME, VIRUS, Clamd
from tests.support.servers import free_port

ATTACHED = (
    b"From: ann@example.org\r\nTo: bob@example.com\r\nMIME-Version: 1.0\r\n"
    b"Content-Type: multipart/mixed; boundary=b\r\n\r\n--b\r\nContent-Type: application/octet-stream\r\n"
    b"Content-Transfer-Encoding: base64\r\nContent-Disposition: attachment; filename=a.bin\r\n\r\n"
    b"%s--b--\r\n" % base64.encodebytes(bytes(400_000) + VIRUS)
)


@pytest.fixture(scope="module")
def clamd():
    with Clamd() as server:
        yield server.start()


@pytest.mark.parametrize("place", ["port", "path"])
def test_clamd_names_a_virus_and_tells_what_it_would_not_scan(run, clamd, place):
    check = ClamAv(**{place: getattr(clamd, place)})
    messages = letter(), ATTACHED, letter(body=b"x" * 20_000_000)
    found = [run(check(Message(raw), Envelope())) for raw in messages]
    assert found == [{}, {"virus": NAME}, {"clamav:too-large": ""}]


def test_a_clamd_that_is_down_is_named(run):
    port = free_port()
    with pytest.raises(ClamdError, match=f"no answer from clamd at 127.0.0.1:{port}"):
        run(ClamAv(port=port)(Message(letter()), Envelope()))
