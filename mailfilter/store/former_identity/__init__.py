"""The identity that release 0.1.0 gave a message: a digest of its text as that release read it.

Stores and backups of 0.1.0 name their messages by it. No migration can rename a forgotten message, since its
body is gone, so this package keeps that release's reading and `store.recognition` asks it about mail that is
learned again. It is a record of a stored format: nothing else uses it, and its faults must not be mended.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import blake2b

from fast_mail_parser import ParseError

from mailfilter.store.former_identity import markup, mime
from mailfilter.store.former_identity.budget import within_budget
from mailfilter.store.former_identity.lookalikes import undisguise
from mailfilter.store.former_identity.markup_budget import MAX_TAGS

_TEXT_CHARACTERS = 32_000
_SUBJECT_CHARACTERS = 2000
_FIELD = re.compile(rb"[ \t]*[!-9;-~]+[ \t]*:")
_WORD = r"(?:spam|junk|bulk|suspect|suspicious|unsure|phish)"
_FILTER_TAG = re.compile(
    rf"(?:(?:[\[{{(]|\*+)[^\[\]{{}}*]{{0,20}}{_WORD}[^\[\]{{}}*]{{0,20}}(?:[\]}})]|\*+)\s*|spam:\s*)+", re.I
)


@dataclass
class _Shown:
    headers: dict[str, list[str]]
    texts: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)


def former_identity(raw: bytes) -> str | None:
    """None for a message on which 0.1.0 failed, and which it therefore never stored."""
    try:
        return _digest(_read(within_budget(raw)))
    except Exception:  # its faults raise errors of many kinds
        return None


def _digest(shown: _Shown) -> str:
    fields = {name.lower().strip(): values[0] for name, values in reversed(shown.headers.items())}
    subject = fields.get("subject", "")[:_SUBJECT_CHARACTERS].strip()
    tag = _FILTER_TAG.match(subject)
    fields["subject"] = undisguise(subject[tag.end() :] if tag else subject)
    named = [fields.get(name, "") for name in ("from", "to", "subject", "date", "message-id")]
    text = "\n".join(shown.texts)
    if len(text) > _TEXT_CHARACTERS:
        text = "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))
    text = undisguise(text[:_TEXT_CHARACTERS].strip())[:_TEXT_CHARACTERS]
    words = " ".join([*named, text.replace(">", ""), *shown.files, *shown.targets]).split()
    return blake2b(" ".join(words).encode(), digest_size=16).hexdigest()


def _read(data: bytes) -> _Shown:
    if _FIELD.match(data):
        for repair in (bytes, mime.lenient, mime.flat):
            with suppress(ParseError):
                return _shown(repair(data))
    return _Shown({}, [mime.as_text(data)])


def _shown(data: bytes) -> _Shown:
    root = mime.parse(data)
    shown = _Shown(root.headers)
    pending = [root]
    tags = MAX_TAGS
    for _ in range(mime.MAX_PARTS):
        if not pending:
            break
        part = pending.pop()
        kind = part.content_type
        if children := part.children:
            pending += _preferred(children) if kind == "multipart/alternative" else reversed(children)
        elif kind.startswith("multipart/"):
            # No delimiter matches the boundary, so the parts cannot be told apart.
            if not shown.texts:
                shown.texts.append(mime.as_text(data.partition(b"\n\n")[2]))
        elif not _is_text(part) and (part is not root or "/" in kind):
            shown.files.append(f"{kind} {part.filename}")
        elif kind == "text/html" and tags <= 0:
            shown.texts.append(markup.stripped(mime.decode(part)))
        elif kind == "text/html":
            text, targets, spent = markup.render(mime.decode(part), tags)
            tags -= spent
            shown.targets += targets
            shown.texts.append(text)
        else:
            shown.texts.append(mime.decode(part))
    return shown


def _is_text(part: mime.Part) -> bool:
    return part.content_type.startswith("text/") and (part.disposition or "").lower() != "attachment"


def _preferred(alternatives: list[mime.Part]) -> list[mime.Part]:
    """Readers show the richest alternative that they can, and only that one."""
    for kinds in (("text/html", "multipart/"), ("text/plain",)):
        for part in reversed(alternatives):
            if part.content_type.startswith(kinds) and part.encoded_size != 0:
                return [part]
    return alternatives[::-1]
