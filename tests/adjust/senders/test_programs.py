import io
import zipfile

import pytest

from mailfilter.adjust.senders import programs
from tests.support.office import BOB, failing, letter, passing, ruled, zipped

WINDOWS = b"MZ\x90\0" + bytes(124) + b"PE\0\0"


@pytest.mark.parametrize(
    "file",
    [
        ("notes.pdf.exe", b"x"),
        ("Invoice.DOCX.js. ", b"x"),
        ("scan.jpg      .scr", b"x"),
        ("report\u202efdp.exe", b"x"),
        ("budget.xlsm.exe", b"x"),
        ("clip.mov.scr", b"x"),
        ("notes.pdf", WINDOWS),
        ("order.zip", zipped("order.js")),
        ("order.ZIP", zipped(*(f"{n}.txt" for n in range(9)), "deep/setup.exe")),
        ("order.zip", zipped("index.html", "order.pdf.js")),
        ("order.zip", zipped("order.pdf.iso")),
    ],
    ids=lambda file: file[0],
)
def test_a_strangers_hidden_program_is_spam(office, file):
    decision = office.receive(letter("x@other.example", files=[("terms.txt", b"x"), file]))
    assert ruled(decision) == ("spam", "disguised-program")
    assert decision.ruling.adjustments[0].sentence.isprintable()


@pytest.mark.parametrize(
    "file",
    [
        ("setup.exe", WINDOWS),
        ("jquery.min.js", b"x"),
        ("chart.svg.js", b"x"),
        ("setup.exe.pdf", b"%PDF"),
        ("reporter.example!example.com!1!2.zip", zipped("reporter.example!example.com!1!2.xml")),
        ("site.zip", zipped("index.html", "app.js")),
        ("photos.zip", zipped("a.jpg", "example.com")),
        ("broken.zip", zipped("order.js")[:-30]),
        ("empty.zip", b""),
    ],
    ids=lambda file: file[0],
)
def test_honest_attachments_are_not(office, file):
    assert ruled(office.receive(letter("x@other.example", files=[file]))) == ("ham", "vote")


def test_correspondents_and_colleagues_may_send_programs_but_their_forgers_may_not(office):
    files = [("tool.zip", zipped("tool.exe"))]
    office.send("omar@other.example")
    assert (
        office.receive(letter("omar@other.example", files=files), passing("other.example")).verdict == "ham"
    )
    assert office.receive(letter(BOB, files=files), passing("example.com")).verdict == "ham"
    forged = office.receive(letter("omar@other.example", files=files), failing("other.example", "none"))
    assert forged.reason == "disguised-program"


def test_neither_size_nor_decoys_hide_a_listing(office, monkeypatch):
    decoys = [("a.zip", zipped("a.txt"))] * 12
    assert (
        office.receive(letter("x@other.example", files=[*decoys, ("b.zip", zipped("b.exe"))])).verdict
        == "spam"
    )
    monkeypatch.setattr(programs, "_READ_BYTES", 1000)
    for name, verdict in ("b.exe", "spam"), ("b.txt", "ham"):
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            archive.writestr(name, bytes(200_000))
        assert (
            office.receive(letter("x@other.example", files=[("b.zip", file.getvalue())])).verdict == verdict
        )
