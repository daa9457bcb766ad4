"""What the mail server knows of a message, beside its bytes."""

import msgspec


class Envelope(msgspec.Struct, frozen=True, gc=False):
    """A field that the front end was not told is empty. A message read from a file has only recipients."""

    frontend: str = ""
    """How the message reached us: `smtp`, `lmtp`, `milter`, `spamd` or `rspamd`."""
    peer: str = ""
    """The IP address that connected to us, which is usually the site's own mail server."""
    client: str | None = None
    """The IP address that the mail came from."""
    client_name: str = ""
    """The client's host name, if the mail server confirmed it."""
    helo: str = ""
    sender: str = ""
    """The address in `MAIL FROM`, without angle brackets. It is empty for a bounce."""
    recipients: tuple[str, ...] = ()
    user: str = ""
    """The login of a client that authenticated."""
    queue_id: str = ""
    outbound: bool = False
    """Whether one of the site's own users sent it."""
    unchecked_headers: bool = False
    """No verifier has seen the header as it now stands, so an `Authentication-Results` may be forged."""
