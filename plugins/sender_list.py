"""A check: looks the envelope sender's domain up in a DNS list of your own."""

from mailfilter import Envelope, Facts, Message, Resolver, hookimpl, registered_domain


def sender_list(resolver: Resolver, zone: str = "senders.example"):
    """Gives `listed:sender` if the sender's domain has the address 127.0.1.2 under `zone`."""

    async def check(message: Message, envelope: Envelope) -> Facts:
        domain = registered_domain(envelope.sender.rpartition("@")[2])
        if domain and "127.0.1.2" in await resolver.lookup(f"{domain}.{zone}", "A"):
            return {"listed:sender": domain}
        return {}

    return check


@hookimpl
def mailfilter_checks():
    return {"sender-list": sender_list}
