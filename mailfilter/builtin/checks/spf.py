"""SPF (RFC 7208): whether a domain lets a client send its mail."""

import ipaddress
import re
from urllib.parse import quote

from mailfilter import DnsDownError, DnsError, RecordType, Resolver
from mailfilter.builtin.checks.addresses import network_of, number, packed
from mailfilter.builtin.checks.spf_record import MACRO, Mechanism, PermanentError, read_record

MOST_TERMS, MOST_VOID, MOST_HOSTS = 10, 2, 10  # 4.6.4
MOST_RECORDS = 2000
"""In all answers together. A hostile zone could give a hundred answers of 4,000 addresses each."""
LONGEST_NAME, LONGEST_SENDER = 253, 320
ESCAPES = {"%": "%", "_": " ", "-": "%20"}


async def spf_result(resolver: Resolver, client: bytes, sender: str, helo: str) -> str:
    """RFC 8601's word. `sender` is empty for a bounce. Raises DnsDownError."""
    local, _, domain = (sender or helo)[-LONGEST_SENDER:].rpartition("@")
    try:
        evaluation = Evaluation(resolver, client, local or "postmaster", domain, helo[:LONGEST_SENDER])
        return await evaluation.result(domain)
    except PermanentError:
        return "permerror"
    except DnsDownError:
        raise
    except DnsError:
        return "temperror"


class Evaluation:
    """One client and sender, and the look-ups that their records have used up."""

    def __init__(self, resolver: Resolver, client: bytes, local: str, domain: str, helo: str) -> None:
        self._resolver, self._client, self._number = resolver, client, number(client)
        self._local, self._domain, self._helo = local, domain, helo
        self._address_type: RecordType = "A" if len(client) == 4 else "AAAA"
        self._terms = self._void = self._records = 0
        self._names: list[str] | None = None

    async def result(self, domain: str) -> str:
        """The RFC's `check_host()`."""
        if "." not in domain.rstrip(".") or domain.startswith("["):
            return "none"
        texts = await self._lookup(domain, "TXT")
        records = [text for text in texts if text[:7].lower() in ("v=spf1", "v=spf1 ")]
        if not records:
            return "none"
        if len(records) > 1:
            raise PermanentError
        record = read_record(records[0])
        for each in record.mechanisms:
            if await self._matches(each, domain) if each.network is None else self._number in each.network:
                return each.result
        if not record.redirect:
            return "neutral"
        return await self._delegated(await self._target(record.redirect, domain))

    async def _delegated(self, domain: str) -> str:
        if (result := await self.result(domain)) == "none":
            raise PermanentError
        return result

    async def _matches(self, mechanism: Mechanism, domain: str) -> bool:
        if mechanism.name == "all":
            return True
        target = await self._target(mechanism.target, domain)
        if mechanism.name == "include":
            return await self._delegated(target) == "pass"
        if mechanism.name == "exists":
            return bool(await self._needed(target, "A"))
        if mechanism.name == "ptr":
            return any(_is_within(name, target) for name in await self._client_names())
        if mechanism.name == "a":
            return self._is_among(await self._needed(target, self._address_type), mechanism)
        hosts = await self._needed(target, "MX")
        if len(hosts) > MOST_HOSTS:
            raise PermanentError
        for host in hosts:
            if self._is_among(await self._lookup(host, self._address_type), mechanism):
                return True
        return False

    def _is_among(self, addresses: tuple[str, ...], mechanism: Mechanism) -> bool:
        network = network_of(self._client, mechanism.length4 if len(self._client) == 4 else mechanism.length6)
        return any(number(packed(address)) in network for address in addresses)

    async def _lookup(self, name: str, kind: RecordType) -> tuple[str, ...]:
        records = await self._resolver.lookup(name, kind)
        self._records += len(records)
        if self._records > MOST_RECORDS:
            raise PermanentError
        return records

    async def _needed(self, name: str, kind: RecordType) -> tuple[str, ...]:
        """The records that a term names. Only two terms may name none."""
        records = await self._lookup(name, kind)
        self._void += not records
        if self._void > MOST_VOID:
            raise PermanentError
        return records

    async def _client_names(self) -> list[str]:
        """The client's host names that lead back to its address. A failed look-up only leaves one out."""
        if self._names is None:
            self._names = []
            pointer = ipaddress.ip_address(self._client).reverse_pointer
            for name in (await self._if_found(pointer, "PTR"))[:MOST_HOSTS]:
                if self._client in map(packed, await self._if_found(name, self._address_type)):
                    self._names.append(name)
        return self._names

    async def _if_found(self, name: str, kind: RecordType) -> tuple[str, ...]:
        try:
            return await self._lookup(name, kind)
        except DnsDownError:
            raise
        except DnsError:
            return ()

    async def _target(self, pattern: str, domain: str) -> str:
        """The name that a term looks up, with its macros expanded (7.3). This counts the term."""
        self._terms += 1
        if self._terms > MOST_TERMS:
            raise PermanentError
        if "%" not in pattern:
            return pattern or domain
        names = await self._client_names() if "%{p" in pattern.lower() else []
        is_ipv4 = len(self._client) == 4
        values = {
            "s": f"{self._local}@{self._domain}",
            "l": self._local,
            "o": self._domain,
            "d": domain,
            "h": self._helo,
            "i": ".".join(map(str, self._client) if is_ipv4 else self._client.hex()),
            "v": "in-addr" if is_ipv4 else "ip6",
            "p": max(names, key=lambda name: _is_within(name, domain), default="unknown"),
        }
        name = MACRO.sub(lambda macro: _expanded(macro, values), pattern).removesuffix(".")
        return name if len(name) <= LONGEST_NAME else name[-LONGEST_NAME - 1 :].partition(".")[2]


def _expanded(macro: re.Match[str], values: dict[str, str]) -> str:
    letter, count, backwards, separators, escape = macro.groups()
    if escape:
        return ESCAPES[escape]
    parts = re.split(f"[{re.escape(''.join(sorted(set(separators or '.'))))}]", values[letter.lower()])
    text = ".".join((parts[::-1] if backwards else parts)[-int(count or 0) :])
    return quote(text, safe="") if letter.isupper() else text


def _is_within(name: str, domain: str) -> bool:
    return f".{name}".lower().endswith(f".{domain.removesuffix('.')}".lower())
