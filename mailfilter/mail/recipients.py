"""The one way to tell which mailbox an address stands for."""

from collections.abc import Collection, Iterator

LONGEST_DOMAIN = 255


def mailbox(address: str) -> str:
    """The address or bare user name in lower case, without any `+detail` or final dot."""
    local, at, domain = address.lower().removesuffix(".").rpartition("@")
    if not at:
        local, domain = domain, ""
    return (local.partition("+")[0] or local) + at + domain


def user_names(address: str) -> tuple[str, ...]:
    """What a recipient's account may be called: the address, its mailbox, or the local part."""
    plain = mailbox(address)
    return address.lower(), plain, plain.rpartition("@")[0] or plain


def people(users: Collection[str]) -> int:
    """How many people these users are, taking `ann` and `ann@example.com` for one."""
    local_parts = {user.rpartition("@")[0] for user in users}
    return sum(user not in local_parts for user in users)


def names_of(address: str) -> Iterator[str]:
    """What a config may call an address or a domain, nearest first."""
    address = address.lower().removesuffix(".")
    if "@" in address:
        yield address
        if "+" in address:
            yield mailbox(address)
    domain = address.rpartition("@")[2][-LONGEST_DOMAIN:]
    while domain:
        yield domain
        domain = domain.partition(".")[2]


def readable(address: bytes) -> str:
    """An address as it came over the wire, with any byte that is not UTF-8 spelled out."""
    return address.decode(errors="backslashreplace")
