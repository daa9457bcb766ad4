from mailfilter.processes.blame import SLOTS, Blame
from tests.support.mail import compose, ham


def test_a_retry_is_known_despite_new_trace_headers_and_other_line_ends_in_them():
    blame = Blame()
    blame.add(b"Received: first try\r\n" + ham(1), "extractor:bad")
    blamed = blame.parts(b"Received: second try\n\tlater\r\n" + ham(1))
    assert "extractor:bad" in blamed
    assert "extractor:good" not in blamed


def test_another_subject_sender_or_body_is_another_message():
    blame = Blame()
    blame.add(compose("a@example.org", "subject", "body"), "part")
    assert "part" not in blame.parts(compose("b@example.org", "subject", "body"))
    assert "part" not in blame.parts(compose("a@example.org", "other", "body"))
    assert "part" not in blame.parts(compose("a@example.org", "subject", "other"))


def test_the_oldest_entry_makes_room():
    blame = Blame()
    for number in range(SLOTS + 1):
        blame.add(b"\n%d" % number, "part")
    assert "part" not in blame.parts(b"\n0")
    assert "part" in blame.parts(b"\n1") and "part" in blame.parts(b"\n%d" % SLOTS)
