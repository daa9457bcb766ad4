"""A check: notices a client that greets with a bare word, as home computers do and mail servers do not."""

from mailfilter import Envelope, Facts, Message, hookimpl


async def bare_helo(message: Message, envelope: Envelope) -> Facts:
    is_bare = envelope.helo and "." not in envelope.helo and not envelope.helo.startswith("[")
    return {"helo:bare": envelope.helo} if is_bare and not envelope.outbound else {}


@hookimpl
def mailfilter_checks():
    return {"bare-helo": lambda: bare_helo}
