"""The arguments of MAIL and RCPT. They go on as they came, so they are read but never rebuilt."""

import re
from collections.abc import Collection
from typing import NamedTuple, Self

ARGUMENT = re.compile(
    rb"""(?isx) (?P<keyword>FROM|TO) [ \t]* : [ \t]*
    (?: < (?P<bracketed> (?: [^>"\\]++ | "(?:[^"\\]|\\.)*+" | \\. | " )*+ ) >+
      | (?P<bare> (?: [^\s"\\]++ | "(?:[^"\\]|\\.)*+" | \\. | " )++ ) )
    (?P<parameters> .* )"""
)
CONTROL = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]")
EXTENSION_OF = {
    b"SIZE": b"SIZE",
    b"BODY": b"8BITMIME",
    b"SMTPUTF8": b"SMTPUTF8",
    b"AUTH": b"AUTH",
    **dict.fromkeys((b"RET", b"ENVID", b"NOTIFY", b"ORCPT"), b"DSN"),
}


class MailPath(NamedTuple):
    argument: bytes
    """All that followed the command's name."""
    address: bytes
    parameters: bytes

    @classmethod
    def parse(cls, keyword: bytes, argument: bytes) -> Self | None:
        """As lenient as Postfix, since the address is the next hop's to judge; None for bad syntax."""
        match = ARGUMENT.fullmatch(argument)
        if not match or match["keyword"].upper() != keyword or CONTROL.search(argument):
            return None
        return cls(argument, match["bare"] or match["bracketed"], match["parameters"])

    def declared_size(self) -> int:
        match = self.parameters and re.search(rb"(?i)\bSIZE=([0-9]{1,20})(?!\S)", self.parameters)
        return int(match[1]) if match else 0

    def for_server(self, extensions: Collection[bytes]) -> bytes:
        """The argument, less the parameters that a server without their extension would bounce it for.

        Those only describe the message or ask for notices. Any other, such as REQUIRETLS, may be a condition
        of delivery, so it stays for the server to judge.
        """
        words = self.parameters.split()
        kept = [
            word
            for word in words
            if (needs := EXTENSION_OF.get(word.partition(b"=")[0].upper())) is None or needs in extensions
        ]
        if len(kept) == len(words):
            return self.argument
        return b" ".join([self.argument.removesuffix(self.parameters), *kept])
