"""Links: where each really leads, and whether its text says otherwise."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote, urljoin

from mailfilter.mail.domains import has_known_suffix, registered_domain
from mailfilter.mail.lookalikes import undisguise, without_styling
from mailfilter.mail.wrapped_links import unwrapped

MAX_LINKS = 500
"""Read from the HTML, and again from the text."""
_FOREIGN_HOSTS = 10
_FOREIGN_HOST_CHARACTERS = 80
_BASE_CHARACTERS = 500

_HOST = re.compile(
    r"\s*(?:(?:https?|ftp):[/\\]*+|(?:[a-z]+:)?[/\\]{2}|(?=www\.)|(?P<bare>))(?:[^/\\?#]*@)?"
    r"(?P<host>\[[\w:.]++\]|[^/\\?#:\s]++)",
    re.I,
)
_USUAL_HOST = re.compile(r"https?://((?:[a-z0-9]{1,30}+[.-]){0,7}+[a-z0-9]{1,30}+)(?:[/?#]|\Z)")
_SCHEME = re.compile(r"[a-z][a-z+-]*:", re.I)
_SITE = re.compile(
    r"(https?://)?(www\.)?(?:[\w-]{1,63}\.){1,8}([^\W\d]{2,24}|xn--[\w-]{2,40})(?:[/:?#]\S*)?", re.I
)
_WRITTEN_URL = re.compile(r"(?:https?://|HTTPS?://|www\.|WWW\.)[^\s<>\"']+")
_FILE_ENDINGS = frozenset(
    ("zip", "mov", "md", "py", "sh", "rs", "so", "ps", "pm", "java", "cab", "pub", "map")
)
"""Top-level domains that more often end a file's name."""


@dataclass(frozen=True, slots=True)
class Link:
    url: str
    text: str = ""
    """What the reader sees in its place; empty for a URL in plain text."""

    @property
    def domain(self) -> str:
        """The host in lower case, with an international name in its `xn--` form; empty if there is none."""
        return usual[1] if (usual := _USUAL_HOST.match(self.url)) else _ascii_host(_host(self.url))

    @property
    def misleads(self) -> bool:
        """Whether the text names one site and the link leads to another."""
        if "." not in self.text or not self.domain or not _names_site(shown := undisguise(self.text.strip())):
            return False
        named = _host(unwrapped(shown if "//" in shown[:8] else f"//{shown}"))
        return named != self.domain and _ascii_host(_site(named)) != _site(self.domain)


def resolved(href: str, base: str = "") -> str:
    """Where a click on a link leads, past the page's `<base>` and any gateway's wrapping."""
    url = href.strip().replace("\n", "").replace("\t", "").replace("\r", "")
    if base and not _SCHEME.match(url):
        with suppress(ValueError):
            url = urljoin(base.strip()[:_BASE_CHARACTERS], url[:_BASE_CHARACTERS])
    return unwrapped(url)


def written_urls(text: str) -> list[str]:
    return [url.rstrip(".,;:!?)]") for url in _WRITTEN_URL.findall(text)[:MAX_LINKS]]


def all_links(anchors: list[Link], text: str) -> list[Link]:
    """The anchors, then the URLs written in the text, except in an anchor: a click there goes elsewhere."""
    if (urls := written_urls(text)) and anchors:
        captions = {url[:100] for url in written_urls(" ".join([anchor.text for anchor in anchors]))}
        urls = [url for url in urls if url[:100] not in captions]
    links: list[Link] = []
    foreign: set[str] = set()
    for link in (*anchors, *[Link(unwrapped(url)) for url in urls]):
        # An international name takes up to a millisecond to encode, so only the first few are kept.
        if not _USUAL_HOST.match(link.url) and (not (host := _host(link.url)).isascii() or "xn--" in host):
            if len(foreign) == _FOREIGN_HOSTS and host not in foreign:
                continue
            foreign.add(host)
        links.append(link)
    return links


def _host(url: str) -> str:
    found = _HOST.match(url)
    if found is None or (found["bare"] is not None and not _names_site(url)):
        return ""
    host = unquote(found["host"][-255:])
    return (host if host.isascii() else without_styling(host).replace("。", ".")).lower().rstrip(".")


def _names_site(text: str) -> bool:
    """Whether text is a web address, as opposed to a file's name or two words with a dot between them."""
    site = _SITE.fullmatch(text)
    if site is None:
        return False
    ending = site[3].lower()
    return bool(site[1] or site[2]) or (ending not in _FILE_ENDINGS and has_known_suffix(ending))


def _site(host: str) -> str:
    return registered_domain(host) or host


def _ascii_host(host: str) -> str:
    return host if host.isascii() or len(host) > _FOREIGN_HOST_CHARACTERS else _punycode(host)


@lru_cache(maxsize=256)
def _punycode(host: str) -> str:
    labels = host.split(".")
    return ".".join(
        [label if label.isascii() else f"xn--{label.encode('punycode').decode()}" for label in labels]
    )
