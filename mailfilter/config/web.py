"""The [web] and [digest] sections."""

from typing import Annotated, Self
from urllib.parse import urlsplit

from msgspec import Meta

from mailfilter.config.policy import Party
from mailfilter.config.section import Section
from mailfilter.config.serving import Address, HostName, Peers

MailAddress = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9._+=-]+@[A-Za-z0-9.-]+\Z")]


class PublicUrl(str):
    """`http[s]://HOST[:PORT][/PATH]`, with no slash at its end."""

    host: str
    origin: str
    """As a browser writes it in the `Origin` header."""
    path: str

    def __new__(cls, text: str) -> Self:
        self = super().__new__(cls, str(text).rstrip("/"))
        parts = urlsplit(self)
        extras = not self.isascii() or any(character in self for character in '?#@<>" \t\r\n')
        if parts.scheme not in ("http", "https") or not parts.hostname or extras:
            raise ValueError(f"Expected a URL like https://filter.example.com, got {text!r}")
        usual_port = ":443" if parts.scheme == "https" else ":80"
        self.origin = f"{parts.scheme}://{parts.netloc.lower().removesuffix(usual_port)}"
        self.host, self.path = parts.hostname, parts.path
        return self


class WebConfig(Section, frozen=True):
    listen: Address | None = None
    """Serves the console and the users' pages over HTTP. Off unless given."""
    url: PublicUrl | None = None
    """Where browsers reach it, which is usually a reverse proxy. The links in digests start with this."""
    hosts: tuple[HostName, ...] = ()
    """Further names that it answers to, beside `localhost`, IP addresses and the name in `url`."""
    proxies: tuple[Peers, ...] = ()
    """The reverse proxies whose `X-Forwarded-For` names the client, for the log and the limit on logins."""


class DigestConfig(Section, frozen=True):
    sender: MailAddress | None = None
    """The address that digests come from. None is sent unless it is given."""
    link_days: Annotated[float, Meta(gt=0, le=365)] = 7.0
    """How long the link in a digest works."""
    skip: tuple[Party, ...] = ()
    """Addresses and domains that get no digest, such as mailing lists."""
