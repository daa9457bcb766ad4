"""The names and addresses in a field such as `From` or `Reply-To`."""

import email.utils
import re
from typing import NamedTuple

from mailfilter.mail.charsets import decode_words

FIELD_CHARACTERS = 2000
_MAX_COMMENTS = 50
_UNQUOTED = str.maketrans('"()[]\\:;', " " * 8)
_ADDRESS = r"[\w.+=-]++@[\w.-]++"
_USUAL = re.compile(
    rf'\s*+(?:(?:"(?P<quoted>[^"\\]{{0,200}}+)"\s*+|(?P<name>[^"<>()@,:;\\]{{0,200}}+))<(?P<address>{_ADDRESS})>'
    rf"|(?P<bare>{_ADDRESS}))\s*+"
)
# Newer Pythons refuse a malformed field unless told otherwise, and mail readers show it all the same.
_LENIENT = {"strict": False} if getattr(email.utils, "supports_strict_parsing", False) else {}


class NamedAddress(NamedTuple):
    name: str
    """The display name, decoded; empty if there is none."""
    address: str
    """In lower case."""


def named_addresses(field: str) -> list[NamedAddress]:
    """The addresses in a field whose encoded words are not yet decoded, in order.

    An address in a display name or a comment is not one of them, unless the field has no other.
    """
    if usual := _USUAL.fullmatch(field):  # The library takes as long as all the rest of reading.
        name = usual["quoted"] or usual["name"] or ""
        return [NamedAddress(decode_words(name).strip(), (usual["address"] or usual["bare"]).lower())]
    if len(field) > FIELD_CHARACTERS:
        field = " ".join(field.split())[-FIELD_CHARACTERS:]
    return _parsed(field) or _parsed(decode_words(field).translate(_UNQUOTED))


def _parsed(field: str) -> list[NamedAddress]:
    if field.count("(") + field.count(":") > _MAX_COMMENTS:  # The parser recurses into comments and groups.
        field = field.translate(_UNQUOTED)
    found: list[NamedAddress] = []
    start = done = 0
    for name, address in email.utils.getaddresses([field], **_LENIENT):
        if "@" not in address.strip("@") or "<" in address:
            continue
        if not address.startswith('"'):
            *words, address = address.split()
            name = name or " ".join(words)
        bracket = field.find(f"<{address}", done)
        place = bracket if bracket >= 0 else max(field.find(address, done), done)
        if found and bracket >= 0 and ("," not in field[done:place] or "." not in found[-1].address):
            found.pop()  # It was part of a display name that lacks its quotes.
        elif found:
            start = done
        if bracket >= 0 and (written := field[start:bracket].strip(", \t")) and '"' not in written:
            name = written.rpartition(":")[2] if field.rstrip().endswith(";") else written
        found.append(NamedAddress(decode_words(name).strip(), address.lower()))
        done = place + len(address) + 2 * (bracket >= 0)
    return found
