"""The syntax of an SPF record (RFC 7208, 4.6, 5 and 7.1)."""

import re
import socket
from functools import lru_cache
from typing import NamedTuple

from mailfilter.builtin.checks.addresses import network_of

LONGEST_RECORD, LONGEST_TERM = 4096, 256
"""Real records are a quarter as long. The limits bound the time that a hostile one takes."""
RESULTS = {"": "pass", "+": "pass", "-": "fail", "~": "softfail", "?": "neutral"}

MACRO = re.compile(r"(?i)%(?:\{([slodiphv])(0*[1-9][0-9]*)?(r?)([.+,/_=-]*)\}|([%_-]))")
_MACRO_STRING = re.compile(r"[!-$&-~]*")
_TOP_LABEL = re.compile(r"(?i)\.(?![0-9]+\.?\Z)[a-z0-9](?:[a-z0-9-]*[a-z0-9])?\.?\Z")
_MODIFIER = re.compile(r"(?i)([a-z][a-z0-9_.-]*)=(.*)")
_LENGTH = r"(0|[1-9][0-9]{0,2})"
_MECHANISM = re.compile(r"(?i)([+~?-]?)(all|include|exists|ptr|ip4|ip6|mx|a)(.*)")
_NETWORK = re.compile(rf":([0-9A-Fa-f:.]+)(?:/{_LENGTH})?")
_HOSTS = re.compile(rf"(?::(.+?))?(?:/{_LENGTH})?(?://{_LENGTH})?")


class PermanentError(Exception):
    """The domain's records are at fault, which is SPF's `permerror`."""


class Mechanism(NamedTuple):
    result: str
    name: str
    target: str = ""
    """A domain, perhaps with macros. If it is empty, the record's own domain is meant."""
    network: range | None = None
    """The addresses of `ip4` or `ip6`, as `addresses.number` gives them."""
    length4: int = 32
    length6: int = 128


class SpfRecord(NamedTuple):
    mechanisms: list[Mechanism]
    redirect: str


@lru_cache(maxsize=1024)
def read_record(text: str) -> SpfRecord:
    """Raises PermanentError for a fault anywhere in it, even past the mechanism that would match."""
    terms = [term for term in text.split(" ")[1:] if term]
    if len(text) > LONGEST_RECORD or not text.isascii() or any(len(term) > LONGEST_TERM for term in terms):
        raise PermanentError
    mechanisms, modifiers = [], {}
    for term in terms:
        if not (modifier := _MODIFIER.fullmatch(term)):
            mechanisms.append(_mechanism(term))
        elif (name := modifier[1].lower()) in modifiers or not _is_macro_string(modifier[2]):
            raise PermanentError
        elif name in ("redirect", "exp"):
            modifiers[name] = _domain(modifier[2])
    return SpfRecord(mechanisms, modifiers.get("redirect", ""))


def _mechanism(term: str) -> Mechanism:
    if not (match := _MECHANISM.fullmatch(term)):
        raise PermanentError
    result, name, rest = RESULTS[match[1]], match[2].lower(), match[3]
    if name in ("ip4", "ip6") and (network := _NETWORK.fullmatch(rest)):
        try:
            address = socket.inet_pton(socket.AF_INET if name == "ip4" else socket.AF_INET6, network[1])
        except OSError:
            raise PermanentError from None
        return Mechanism(result, name, "", network_of(address, _length(network[2], len(address) * 8)))
    if name in ("a", "mx") and (hosts := _HOSTS.fullmatch(rest)):
        target = _domain(hosts[1]) if hosts[1] else ""
        return Mechanism(result, name, target, None, _length(hosts[2], 32), _length(hosts[3], 128))
    if name in ("include", "exists", "ptr") and rest.startswith(":"):
        return Mechanism(result, name, _domain(rest[1:]))
    if name in ("all", "ptr") and not rest:
        return Mechanism(result, name)
    raise PermanentError


def _length(digits: str | None, longest: int) -> int:
    if int(digits or longest) > longest:
        raise PermanentError
    return int(digits or longest)


def _is_macro_string(text: str) -> bool:
    return _MACRO_STRING.fullmatch(MACRO.sub("", text)) is not None


def _domain(text: str) -> str:
    """It must end in a macro, or in a label that could be a top-level domain."""
    marked = MACRO.sub("%", text)
    if _is_macro_string(text) and (marked.endswith("%") or _TOP_LABEL.search(marked)):
        return text
    raise PermanentError
