"""SPF (RFC 7208), evaluated by spftrace on the shared resolver's answers."""

from contextlib import suppress
from typing import Any, cast

from spftrace import BaseResolver, Evaluator, SpfPermError

from mailfilter import DnsDownError, DnsError, RecordType, Resolver

MOST_BYTES = 12_000
"""The most that one evaluation reads of DNS answers. Ten large providers' records come to a third of it."""
MACRO_BYTES = 400
"""What each macro counts for. It can grow to the length of an address, and is then trimmed label by label."""
LONGEST_SENDER = 320
MOST_REMEMBERED = 4096

Lookup = tuple[str, RecordType, int]
"""A question, and the hash of its answer."""


class Answers(BaseResolver):
    """Gives spftrace its answers, and notes them."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self.given: list[Lookup] = []
        self.size = 0
        self.has_macros = self.failed = False

    async def _lookup(self, name: str, rtype: str) -> tuple[str, list[str]]:
        kind = cast(RecordType, rtype)
        try:
            records = await self._resolver.lookup(name, kind)
        except DnsDownError:
            raise
        except DnsError:
            self.failed = True
            return "SERVFAIL", []
        self.given.append((name, kind, hash(records)))
        if kind == "TXT" and records:  # other texts only have to show that the answer was not empty
            records = tuple([text for text in records if text[:6].lower() == "v=spf1"]) or ("",)
        macros = sum([record.count("%") for record in records])
        self.has_macros |= macros > 0
        self.size += sum(map(len, records)) + macros * MACRO_BYTES
        if self.size > MOST_BYTES:
            raise SpfPermError("the records are too large")
        return "NOERROR", list(records)


class Evaluation(Evaluator):
    async def _explanation(self, *_: Any, **__: Any) -> None:
        """Nobody is shown the text that `exp=` names, so no message waits for it."""


class Spf:
    """Remembers each result with the answers that it rested on, and uses it for as long as those stand."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._known: dict[tuple[str, ...], tuple[str, list[Lookup]]] = {}

    async def result(self, client: str, sender: str, helo: str) -> str:
        """RFC 8601's word. `sender` is empty for a bounce. Raises DnsDownError."""
        if len(sender) > LONGEST_SENDER or len(helo) > LONGEST_SENDER:
            return "permerror"
        for_domain, for_sender = (client, (sender or helo).rpartition("@")[2]), (client, sender, helo)
        known = self._known.get(for_domain) or self._known.get(for_sender)
        if known and await self._still_stand(known[1]):
            return known[0]
        answers = Answers(self._resolver)
        try:
            result: str = (await Evaluation(answers).evaluate(client, sender, helo)).result
        except ValueError:  # spftrace lets some malformed numbers through its parser
            result = "permerror"
        self._known.pop(for_domain, None)
        if len(self._known) >= MOST_REMEMBERED:
            self._known.clear()
        if not answers.failed:
            self._known[for_sender if answers.has_macros else for_domain] = result, answers.given
        return result

    async def _still_stand(self, lookups: list[Lookup]) -> bool:
        with suppress(DnsError):
            for name, kind, digest in lookups:
                if hash(await self._resolver.lookup(name, kind)) != digest:
                    return False
            return True
        return False
