"""Messages made to be slow to read: each fills the scan budget with one costly construct."""

import base64
from collections.abc import Callable, Iterator

SIZE = 900_000
HTML = "Content-Type: text/html; charset=utf-8\n\n"
MIXED = "Content-Type: multipart/mixed; boundary=b\n\n"


def filled(unit: str | Callable[[int], str], size: int = SIZE) -> str:
    """`unit` over and over. A function is given the number of each repetition."""
    if isinstance(unit, str):
        return unit * (size // len(unit))
    return "".join(map(unit, range(size // len(unit(1000)))))


def _names(count: int, suffix: object = "") -> str:
    return " ".join(f"a{number:x}{suffix}" for number in range(count))


_MARKUP: dict[str, str | Callable[[int], str]] = {
    "nesting": "<div>x",
    "nesting and stray ends": "<span></p>",
    "paragraphs": "<p>x",
    "cells": "<table><td>x",
    "open formatting": lambda n: f"<b a={n}><p>x",
    "open formatting, then text": lambda n: f"<p><b a={n}>" if n < 12 else "<p>x",
    "bare formatting": "<b><i><u><s><em><tt><big><p>x",
    "bare formatting, and no words": "<b><i><u><s><em><tt><big><p>.",
    "one crowded tag": lambda n: f"a{n:x} " if n else "<p ",
    "crowded tags": f"<p {_names(300)}>x",
    "attribute names": lambda n: f"<p {_names(30, f'x{n}')}>x",
    "attributes of body": lambda n: f"<body a{n} b{n}>",
    "open tags": "<a ",
    "open quotes": '<p a="',
    "brackets": "<",
    "comments": "<!--x-->",
    "open comments": "<!--",
    "dashes": "<!-- - -",
    "scripts": "<script>x</script>",
    "entities": "&a&#1",
    "pictures": f'<img src="data:image/png;base64,{"A" * 120}">',
    "empty elements": "<b></b>x",
    "hidden texts": "<p hidden>x</p><p>y",
    "distinct styles": lambda n: f'<p style="color:hsl({n},9%,9%);background:rgb({n},1,1);opacity:.{n}">x',
    "long styles": lambda n: f'<p style="{"color:red;/**/" * 200}top:{n}">x',
    "links": lambda n: (
        f'<a href="http://ü{"".join(chr(0x4E00 + n % 999 + k) for k in range(60))}.com">a{n}.com</a>'
    ),
    "relative links": lambda n: (
        f'<base href="http://a.example/{"b/" * 200}"><a href="{"../" * 100}{n}">x</a>'
    ),
    "wrapped links": lambda n: (
        f'<a href="https://a.safelinks.protection.outlook.com/?url={"%41" * 600}{n}">x</a>'
    ),
    "nested links": lambda n: "<a href=x><table><td>" if n < 700 else "x" * 50,
    "style sheets": "<style media=a>p{color:red}</style>",
}
_CSS: dict[str, str | Callable[[int], str]] = {
    "rules": lambda n: f".c{n}{{display:none}}",
    "rules for all": lambda n: f"*{{color:#{n:06}}}",
    "rules that show": lambda n: f"div{{display:block;top:{n}}}",
    "descendants": lambda n: f"div div div div .c{n}, div ~ p {{display:none}}",
    "counting": lambda n: f"p:nth-child({n}n){{display:none}}",
    "has": lambda n: f"div:has(div div .c{n}){{display:none}}",
    "selector lists": lambda n: f"p.c{n}," if n % 900 else "p{display:none}",
    "media": lambda n: f"@media (min-width:{n}px),(max-width:{n}px){{p{{color:red}}}}",
    "blocks": "a{",
    "selectors that start alike": lambda n: f"div p:not(.c{n}){{display:none}}",
    "escapes": "\\61 ",
    "strings": '";"(',
    "brackets": lambda n: "[(" * 20 if n % 200 else "{display:none}",
}
_HEADER: dict[str, str | Callable[[int], str]] = {
    "fields": lambda n: f"X{n}: a\n",
    "one field many times": "To: =?x?b?/w?=\n",
    "encoded words": lambda n: f" =?x{n}?b?/w?=" if n else "Subject:",
    "addresses": lambda n: "a@b," if n else "From: ",
    "comments": lambda n: "(a" if n else "From: ",
    "raw bytes": "To: ü\n",
    "raw and long": lambda n: "a" * 50 if n else "Subject: ü",
    "tags": lambda n: "[spam]*" if n else "Subject: ",
    "parameters": lambda n: f"; a{n}=b" if n else "Content-Type: text/plain ",
    "open quote": lambda n: ";a" if n else 'Content-Type: multipart/mixed; boundary="',
}
_PARTS: dict[str, str | Callable[[int], str]] = {
    "empty": "--b\n\n",
    "pages": f"--b\n{HTML}<p hidden>x</p>\n",
    "large pages": f"--b\n{HTML}{'<div>x' * 3000}\n",
    "sloppy": "--b\nContent-Type: text/plain a=b\nContent-Transfer-Encoding: base64;\nQQ=\n",
    "broken base64": "--b\nContent-Transfer-Encoding: base64\n\n" + "Q=" * 9000 + "\n",
    "nested": lambda n: (
        f"--b{n - 1 if n else ''}\nContent-Type: multipart/mixed; boundary=b{n}\n\n" if n < 200 else "x\n"
    ),
    "attached": lambda n: "Content-Type: message/rfc822\n\n" if 0 < n < 200 else "x\n" if n else "--b\n",
    "lookalikes": "--bx\n--b\n\n",
    "part headers": "--b\n" + "a:b\n" * 3000 + "\n",
    "longer part headers": "--b\n" + "".join(f"a{number:04}:bcdefg\n" for number in range(900)) + "\n",
    "blank lines": "--b\nContent-Transfer-Encoding: quoted-printable\n\n" + "\n" * 100_000,
    "invisible": "--b\n\n" + "\u200b " * 25_000 + "\n",
    "combining marks": "--b\n\na" + "\u0301\u0316" * 25_000 + "\n",
    "ligatures": "--b\n\n" + "\ufdfa" * 30_000 + "\n",
    "look-alikes": "--b\n\n" + "aа ж" * 15_000 + "\n",
    "written links": "--b\n\n" + "www.ü.com " * 9000 + "\n",
    "invitations": "--b\nContent-Type: text/calendar\n\n" + "URL:\\n\nBEGIN:VALARM\n" * 5000,
    "surrogates": "--b\nContent-Type: text/plain; charset=utf-7\n\n" + "+2AA-" * 20_000 + "\n",
}


def crafted() -> Iterator[tuple[str, bytes]]:
    """Each construct in several sizes, since the slowest is often just below a limit."""
    page = "<p hidden>x</p>" + "<div>" * 700 + "<p>x" * 1400
    for size in (4000, 9000, 17_000, 40_000, 120_000, SIZE):
        for name, unit in _MARKUP.items():
            yield f"HTML: {name}", (HTML + filled(unit, size)).encode()
        for name, unit in _CSS.items():
            yield f"CSS: {name}", f"{HTML}<style>{filled(unit, size)}</style>{page}".encode()
        for name, unit in _HEADER.items():
            yield f"header: {name}", f"{filled(unit, size)}\n\nx".encode()
        for name, unit in _PARTS.items():
            yield f"parts: {name}", (MIXED + filled(unit, size)).encode()
    for blank in " .":
        parts = filled(f"--b\n\n{blank * 1500}\n")
        yield "parts: blank alternatives", (MIXED.replace("mixed", "alternative") + parts).encode()
    encoded = base64.encodebytes(filled("<p>x").encode())
    yield "HTML: base64", b"Content-Transfer-Encoding: base64\n" + HTML.encode() + encoded
    for name, unit in {"dashes": b"\n-", "sections": b"\n--", "line ends": b"\r\n"}.items():
        yield f"30 MB: {name}", HTML.encode() + unit * (30_000_000 // len(unit))
