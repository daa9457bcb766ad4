"""Programs and scripts that are attached under a disguise or inside a zip. Nothing is unpacked."""

import io
import re
import zipfile
from collections.abc import Iterator
from itertools import islice

from mailfilter.mail.budget import SEARCH_BYTES, Buffer
from mailfilter.mail.charsets import from_base64
from mailfilter.mail.content import Attachment
from mailfilter.mail.lookalikes import undisguise
from mailfilter.mail.message import Message

_PROGRAMS = "exe scr pif cpl msi msp msc msix appx lnk hta vbs vbe jse wsf wsh xll scf"
_SCRIPTS = "js jar bat cmd ps1 sh command"
"""These also turn up among the files of a software project."""
_RUNNABLE = f"{_PROGRAMS} {_SCRIPTS} com reg chm url iso img vhd apk"
"""The last few are suspect only under a disguise."""
_DOCUMENTS = "pdf doc docx xls xlsx ppt pptx odt ods rtf txt csv jpg jpeg png gif tif tiff mp3 mp4 wav zip"
_OTHER_FILES = "docm xlsm xlsb pptm pps ppsx htm html xml eml msg bmp svg webp heic avi mov mkv m4a rar 7z"
"""These disguise a program, but not a script: `chart.svg.js` is an honest name."""

_PROGRAM, _SCRIPT, _RUNS, _DOCUMENT, _OTHER_FILE = (
    re.compile(rf"\.(?:{extensions.replace(' ', '|')})\Z")
    for extensions in (_PROGRAMS, _SCRIPTS, _RUNNABLE, _DOCUMENTS, _OTHER_FILES)
)
_WEB_PAGE = re.compile(r"\.(?:html?|css|json)\Z")
_DOCUMENT_TYPES = ("image/", "audio/", "video/", "application/pdf", "application/msword")
_PADDING = (" " * 5, "_" * 5)
_REVERSAL = "\u202e"
"""It shows the rest of a name backwards, so that `fdp.exe` reads `exe.pdf`."""
_WINDOWS_PROGRAM_IN_BASE64 = re.compile(rb"\n\nTV[o-r]")
_ZIP_IN_BASE64 = b"\nUEsDB"
_ENTRY = b"PK\x01\x02"

_FEW_FILES = 5
_MOST_FILES = 3000
"""How many entries of listings are read in all."""
_MOST_ENDS = 50
_END_BYTES = 64 * 1024
_MOST_OPENED = 8
_READ_BYTES = 8 << 20
"""Opening an attachment reads the whole message again. No more than this is read in all."""


def hidden_program(message: Message) -> str | None:
    """Words that name the first such program among the attachments, if there is one."""
    for each in message.attachments:
        declared = each.mimetype.startswith(_DOCUMENT_TYPES) and _PROGRAM.search(_plain(each.filename))
        if declared or is_disguised(each.filename):
            return f"{each.filename!r} is a program that is made to look like a document"
    files = _MOST_FILES
    for name, content in _opened(message):
        if content.startswith(b"MZ") and b"PE\0\0" in content[:1024]:
            return f"{name} is a Windows program under a document's name"
        if (listed := content.count(_ENTRY)) <= files:
            files -= listed
            if inside := _program_among(_listing(content)):
                return f"{name} holds the program {inside!r}"
    return None


def _opened(message: Message) -> Iterator[tuple[str, bytes]]:
    """Each attachment that may hide a program, by name. Of zips that are too dear to read, only the end."""
    suspects = [each for each in message.attachments if _is_zip(each)]
    zips = len(suspects)
    if _WINDOWS_PROGRAM_IN_BASE64.search(message.scanned):
        suspects += [each for each in message.attachments if _DOCUMENT.search(_plain(each.filename))]
    affordable = min(_MOST_OPENED, _READ_BYTES // len(message.raw))
    for each in suspects[:affordable]:
        yield repr(each.filename), message.attachment_bytes(each) or b""
    if zips > affordable:
        yield from (("that is a zip", end) for end in islice(_ends_of_zips(message.raw), _MOST_ENDS))


def _ends_of_zips(raw: Buffer) -> Iterator[bytes]:
    """A zip's listing is at its end, which can be found without parsing: base64 has no dashes."""
    raw, end = bytes(raw) if isinstance(raw, memoryview) else raw, 0
    while (start := raw.find(_ZIP_IN_BASE64, end, end + SEARCH_BYTES)) >= 0:
        if (end := raw.find(b"-", start)) < 0:
            return
        yield from_base64(bytes(raw[max(start, raw.find(b"\n", max(0, end - _END_BYTES))) : end]))


def is_disguised(filename: str) -> bool:
    """Whether the name is a program's, but is made to be read as something else."""
    name = _plain(filename)
    if not (extension := _RUNS.search(name)):
        return False
    stem = name[: extension.start()]
    if _REVERSAL in filename or stem.endswith(_PADDING):
        return True
    shown = stem.rstrip(" ._")
    return bool(_DOCUMENT.search(shown) or (_PROGRAM.search(name) and _OTHER_FILE.search(shown)))


def _plain(filename: str) -> str:
    """Windows drops the dots and spaces that end a name."""
    return undisguise(filename[-300:]).lower().rstrip(". ")


def _is_zip(attachment: Attachment) -> bool:
    return _plain(attachment.filename).endswith(".zip") or "zip" in re.split("[/-]", attachment.mimetype)


def _listing(content: bytes) -> list[str]:
    try:
        names = zipfile.ZipFile(io.BytesIO(content)).namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return []
    return [name for name in names if not name.endswith("/") and not name.startswith("__MACOSX/")]


def _program_among(names: list[str]) -> str | None:
    """Scripts are at home among many files, and beside a web page unless they are disguised."""
    few = len(names) <= _FEW_FILES
    web = few and any(_WEB_PAGE.search(_plain(name)) for name in names)
    for name in names:
        if _SCRIPT.search(plain := _plain(name)):
            suspect = few and (not web or is_disguised(name))
        else:
            suspect = bool(_PROGRAM.search(plain)) or is_disguised(name)
        if suspect:
            return name[-200:]
    return None
