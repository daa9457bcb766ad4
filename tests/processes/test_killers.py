import os
import signal

import pytest

from mailfilter.mail.message import Message
from mailfilter.processes import killers as module
from mailfilter.processes.children import Child
from mailfilter.processes.killers import Killers, killer_key
from mailfilter.processes.watch import Watch
from tests.support.mail import compose, ham


@pytest.fixture
def killers(tmp_path):
    return Killers(tmp_path / "killers")


def test_a_retry_is_known_despite_new_trace_headers_and_other_line_ends_in_them(killers):
    killers.add(killer_key(b"Received: first try\r\n" + ham(1)), "extractor:bad")
    blamed = Killers(killers.path).parts(b"Received: second try\n\tlater\r\n" + ham(1))
    assert "extractor:bad" in blamed
    assert "extractor:good" not in blamed


def test_a_killer_from_the_wire_is_known_in_a_mailbox_and_in_the_store(killers):
    killers.add(killer_key(ham(1)), "parse")
    assert "parse" in killers.parts(ham(1).replace(b"\r\n", b"\n"))


def test_another_subject_sender_or_body_is_another_message(killers):
    killers.add(killer_key(compose("a@example.org", "subject", "body")), "part")
    assert not killers.parts(compose("b@example.org", "subject", "body"))
    assert not killers.parts(compose("a@example.org", "other", "body"))
    assert not killers.parts(compose("a@example.org", "subject", "other"))


def test_the_oldest_entry_makes_room(killers, monkeypatch):
    monkeypatch.setattr(module, "SLOTS", 8)
    for number in range(9):
        killers.add(killer_key(b"\n%d" % number), "part")
    assert [bool(killers.parts(b"\n%d" % number)) for number in range(9)] == [False] + [True] * 8


@pytest.mark.parametrize("content", [b"", b"short", b"\xff" * 100])
def test_a_list_whose_file_is_damaged_goes_on_working(killers, content):
    killers.path.write_bytes(content)
    killers.clear()
    killers.add(killer_key(ham(1)), "part")
    assert killers.parts(ham(1)) and not killers.parts(ham(2))


def test_without_a_state_folder_the_list_is_kept_in_memory(tmp_path):
    killers = Killers(tmp_path / "absent/killers")
    killers.add(killer_key(ham(1)), "part")
    assert killers.parts(ham(1))


@pytest.mark.parametrize(
    ("number", "listed"),
    [(signal.SIGUSR1, [True, True]), (signal.SIGKILL, [False, True]), (signal.SIGTERM, [False, False])],
)
def test_a_signal_that_others_send_is_no_proof_against_the_message(killers, number, listed):
    def body(vitals):
        watch = Watch(vitals, 60, print)
        watch.take_up(Message(ham(1)), killers)
        watch("part", os.kill, os.getpid(), number)

    for expected in listed:
        (child := Child(body)).ended(wait=True)
        killers.accuse(child)
        assert bool(killers.parts(ham(1))) == expected
