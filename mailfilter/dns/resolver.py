"""A resolver that keeps answers, and that stops waiting for servers which have gone silent."""

import asyncio
import os
import re
from collections import OrderedDict
from collections.abc import Sequence
from functools import cache, cached_property
from time import monotonic

from mailfilter.api.resolver import DnsDownError, DnsError, RecordType
from mailfilter.config import Config
from mailfilter.config.serving import Address
from mailfilter.dns.servers import Answer, DnsStatus, Servers
from mailfilter.metrics.checks import DNS_LOOKUPS, DNS_SECONDS
from mailfilter.processes import troubles

LONGEST_TTL = 3600
EMPTY_TTL = 5
"""How long a failure or an empty answer is kept. c-ares keeps the latter for as long as the zone allows."""
CACHE_BYTES = 8 << 20
ENTRY_BYTES, RECORD_BYTES = 400, 60
SHARE_OF_TIMEOUT = 0.8
"""A check needs the rest of `checks.timeout` to give the facts that it did find."""
PROBE_SECONDS = 2.0
FAILURES_TO_REPORT = 20
TROUBLE_SECONDS = 300
DNS_NAME = re.compile(r"(?:[^.]{1,63}\.)*[^.]{1,63}")

Question = tuple[str, RecordType]
IMPOSSIBLE = Answer(DnsStatus.NO_SUCH_NAME)
CACHED = DNS_LOOKUPS.labels("cached")


class CachingResolver:
    """The `Resolver` of the plugin API.

    A sender can make look-ups of their own domain hang, so a late answer says nothing about our servers.
    It only sets off a probe. If that is late too, look-ups fail at once, until a later probe is answered.
    """

    def __init__(self, addresses: Sequence[Address], timeout: float) -> None:
        self.timeout = timeout
        self._addresses = addresses
        self._kept: OrderedDict[Question, tuple[float, Answer]] = OrderedDict()
        self._kept_bytes = 0
        self._asking: dict[Question, asyncio.Task[Answer]] = {}
        self._probing: asyncio.Task[None] | None = None
        self._down = False
        self._failures = 0

    @cached_property
    def _servers(self) -> Servers:
        return Servers(self._addresses, self.timeout)

    def __str__(self) -> str:
        return ", ".join(self._addresses) or "the system's resolvers"

    async def lookup(self, name: str, kind: RecordType, /) -> tuple[str, ...]:
        return (await self._answer((name, kind))).records

    async def exists(self, name: str, /) -> bool:
        return (await self._answer((name, "TXT"))).status is DnsStatus.FOUND

    async def probe(self) -> DnsStatus:
        """Ask for a new name under `com`, for which no resolver can have an answer in its cache."""
        return (await self._servers.ask(f"probe-{os.urandom(6).hex()}.com", "A", self.timeout / 2)).status

    async def _answer(self, question: Question) -> Answer:
        kept = self._kept.get(question)
        if kept and kept[0] > monotonic():
            CACHED.inc()
            answer = kept[1]
        elif self._down:
            DNS_LOOKUPS.labels("skipped").inc()
            answer = Answer(DnsStatus.SILENT)
        else:
            if question not in self._asking:
                self._asking[question] = asyncio.create_task(self._fetch(question))
            answer = await asyncio.shield(self._asking[question])
        if answer.status is DnsStatus.FOUND or answer.status is DnsStatus.NO_SUCH_NAME:
            return answer
        if self._down:
            raise DnsDownError(f"no answer from {self}")
        raise DnsError(f"a DNS look-up by {self} failed")

    async def _fetch(self, question: Question) -> Answer:
        name, began = _as_ascii(question[0]), monotonic()
        suspicion = asyncio.get_running_loop().call_later(self.timeout / 3, self._start_probe)
        try:
            answer = await self._servers.ask(name, question[1], self.timeout) if name else IMPOSSIBLE
            if answer.status is DnsStatus.SILENT and not self._down:
                await asyncio.wait([self._start_probe()], timeout=began + self.timeout - monotonic())
        finally:
            suspicion.cancel()
            del self._asking[question]
        if name:
            DNS_LOOKUPS.labels(answer.status).inc()
            DNS_SECONDS.observe(monotonic() - began)
            self._count_failures(answer.status)
        if not self._down:
            self._keep(question, answer)
        return answer

    def _keep(self, question: Question, answer: Answer) -> None:
        if stale := self._kept.pop(question, None):
            self._kept_bytes -= _size(question, stale[1])
        seconds = min(answer.ttl, LONGEST_TTL) if answer.records else EMPTY_TTL
        self._kept[question] = monotonic() + seconds, answer
        self._kept_bytes += _size(question, answer)
        while self._kept_bytes > CACHE_BYTES:
            oldest, (_, dropped) = self._kept.popitem(last=False)
            self._kept_bytes -= _size(oldest, dropped)

    def _count_failures(self, status: DnsStatus) -> None:
        """Servers that refuse every question delay nothing, but somebody has to be told."""
        if status is DnsStatus.FAILED:
            self._failures += 1
            if self._failures >= FAILURES_TO_REPORT:
                troubles.report("dns", f"every look-up by {self} fails", seconds=TROUBLE_SECONDS)
        elif status is not DnsStatus.SILENT and not self._down:
            self._failures = 0
            troubles.clear("dns")

    def _start_probe(self) -> asyncio.Task[None]:
        if not self._probing or self._probing.done():
            self._probing = asyncio.create_task(self._heed_probe())
        return self._probing

    async def _heed_probe(self) -> None:
        was_down, self._down = self._down, await self.probe() is DnsStatus.SILENT
        if self._down:
            troubles.report("dns", f"no answer from {self}")
            asyncio.get_running_loop().call_later(PROBE_SECONDS, self._start_probe)
            self._servers.give_up()
        elif was_down:
            troubles.clear("dns")


def resolver_for(config: Config) -> CachingResolver | None:
    """The one resolver of this process. It opens nothing until it is first asked, so it may be inherited."""
    resolvers = config.dns.resolvers
    if not resolvers:
        return None
    return _shared(() if resolvers == "system" else resolvers, config.checks.timeout * SHARE_OF_TIMEOUT)


_shared = cache(CachingResolver)


def _as_ascii(name: str) -> str:
    """The name as DNS spells it, or an empty string if it is none that DNS can hold."""
    try:
        name = name.encode("idna").decode().lower().removesuffix(".") if len(name) <= 254 else ""
    except UnicodeError:
        return ""
    return name if len(name) <= 253 and DNS_NAME.fullmatch(name) else ""


def _size(question: Question, answer: Answer) -> int:
    return ENTRY_BYTES + len(question[0]) + sum([RECORD_BYTES + len(record) for record in answer.records])
