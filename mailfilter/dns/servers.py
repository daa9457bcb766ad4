"""Putting one question to the site's DNS servers."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from typing import Any, NamedTuple

import pycares
from pycares import errno

from mailfilter.api.resolver import RecordType
from mailfilter.config.serving import Address

HOST_NAME = re.compile(r"[a-z0-9_./-]+")
TYPES = {
    "A": (pycares.QUERY_TYPE_A, "addr"),
    "AAAA": (pycares.QUERY_TYPE_AAAA, "addr"),
    "MX": (pycares.QUERY_TYPE_MX, "exchange"),
    "PTR": (pycares.QUERY_TYPE_PTR, "dname"),
    "TXT": (pycares.QUERY_TYPE_TXT, "data"),
}
QUESTIONS_PER_FLUSH = 10_000


class DnsStatus(StrEnum):
    FOUND = "found"
    """The name exists, though perhaps with no record of the type that was asked for."""
    NO_SUCH_NAME = "no-such-name"
    FAILED = "failed"
    SILENT = "silent"


class Answer(NamedTuple):
    status: DnsStatus
    records: tuple[str, ...] = ()
    ttl: float = 0


STATUSES = {
    errno.ARES_ENODATA: DnsStatus.FOUND,
    errno.ARES_ENOTFOUND: DnsStatus.NO_SUCH_NAME,
    errno.ARES_ETIMEOUT: DnsStatus.SILENT,
    errno.ARES_ECONNREFUSED: DnsStatus.SILENT,
}


class Servers:
    """With no addresses, these are the system's. It starts a thread, so it must be made after any fork."""

    def __init__(self, addresses: Sequence[Address], timeout: float) -> None:
        self._channel = pycares.Channel(servers=list(addresses), timeout=timeout / 4, tries=4)
        self._waiting: set[asyncio.Future[Answer]] = set()
        self._asked = 0

    async def ask(self, name: str, kind: RecordType, timeout: float) -> Answer:
        """`name` is in lower-case ASCII, and of a length that DNS allows."""
        if not HOST_NAME.fullmatch(name):
            return await self._ask_odd_name(name, kind, timeout)
        self._asked += 1
        if self._asked % QUESTIONS_PER_FLUSH == 0:
            self._channel.reinit()  # c-ares has a cache of its own, with no bound on its size
        loop = asyncio.get_running_loop()
        future: asyncio.Future[Answer] = loop.create_future()

        def arrived(result: Any, error: int | None) -> None:
            answer = Answer(STATUSES.get(error, DnsStatus.FAILED)) if error else _read(result, kind)
            with suppress(RuntimeError):  # the loop has been closed
                loop.call_soon_threadsafe(_settle, future, answer)

        try:
            self._channel.query(name, TYPES[kind][0], callback=arrived)
        except pycares.AresError as error:
            return Answer(STATUSES.get(error.args[0], DnsStatus.FAILED))
        deadline = loop.call_later(timeout, _settle, future, Answer(DnsStatus.SILENT))
        self._waiting.add(future)
        try:
            return await future
        finally:
            deadline.cancel()
            self._waiting.discard(future)

    def give_up(self) -> None:
        """Stop waiting for the answers that are still to come."""
        for future in self._waiting:
            _settle(future, Answer(DnsStatus.SILENT))

    async def _ask_odd_name(self, name: str, kind: RecordType, timeout: float) -> Answer:
        """SPF's macros can put `+`, `=` or `@` into a name. c-ares refuses those; dnspython is slower."""
        import dns.asyncresolver
        import dns.nameserver

        resolver = dns.asyncresolver.Resolver(configure=False)
        servers = [Address(server) for server in self._channel.servers if "%" not in server]
        resolver.nameservers = [dns.nameserver.Do53Nameserver(each.host, each.port) for each in servers]
        question = dns.name.Name([*name.encode().split(b"."), b""])
        try:
            found = await resolver.resolve(question, kind, raise_on_no_answer=False, lifetime=timeout)
        except dns.resolver.NXDOMAIN:
            return Answer(DnsStatus.NO_SUCH_NAME)
        except dns.exception.DNSException:
            return Answer(DnsStatus.FAILED)
        values = [b"".join(each.strings) if kind == "TXT" else str(each).split()[-1] for each in found]
        return Answer(DnsStatus.FOUND, tuple(map(_text, values)), found.chaining_result.minimum_ttl)


def _settle(future: asyncio.Future[Answer], answer: Answer) -> None:
    if not future.done():
        future.set_result(answer)


def _read(result: Any, kind: RecordType) -> Answer:
    """Any aliases come among the records, and only shorten the time for which the answer holds."""
    code, field = TYPES[kind]
    records = tuple([_text(getattr(each.data, field)) for each in result.answer if each.type == code])
    return Answer(DnsStatus.FOUND, records, min((each.ttl for each in result.answer), default=0))


def _text(value: str | bytes) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else value.removesuffix(".")
