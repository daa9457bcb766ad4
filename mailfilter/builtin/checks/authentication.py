"""SPF, DKIM and DMARC. They are one check, because DMARC judges by what the other two found."""

import re
from asyncio import ensure_future, wait
from collections.abc import Coroutine
from contextlib import suppress
from time import monotonic, time
from typing import Any, NamedTuple

from mailfilter import DnsDownError, DnsError, Envelope, Facts, Message, Resolver
from mailfilter.builtin.checks import dkim, dmarc
from mailfilter.builtin.checks.addresses import client_address
from mailfilter.builtin.checks.canonical import Canonical
from mailfilter.builtin.checks.spf import spf_result
from mailfilter.eager import Waiting, start

DOMAIN = re.compile(r"[\w.-]{1,253}")
UNKNOWN = "unknown"
"""A result that gives no fact."""


class MethodResult(NamedTuple):
    method: str
    domain: str
    result: str
    """RFC 8601's word, or UNKNOWN."""


class Authentication:
    """SPF, DKIM and DMARC: which domains vouch for the message."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver

    async def __call__(self, message: Message, envelope: Envelope) -> Facts:
        if envelope.outbound:
            return {}
        deadline = monotonic() + self._resolver.timeout
        author, client = _domain(message.sender), client_address(envelope.client)
        spelled, canonical = _in_ascii(author), Canonical(message)
        signatures = dkim.signatures(canonical, spelled)
        subjects = [("dkim", each.domain) for each in signatures]
        work = [each.result(canonical, self._resolver, time()) for each in signatures]
        if client:
            subjects.append(("spf", _domain(envelope.sender or envelope.helo)))
            work.append(spf_result(self._resolver, client, envelope.sender, envelope.helo))
        policy, *results = await _side_by_side([self._policy(spelled), *work], deadline)
        findings = [MethodResult(*subject, result) for subject, result in zip(subjects, results, strict=True)]
        if not signatures and UNKNOWN not in (policy, *results):
            findings.append(MethodResult("dkim", "", "permerror" if canonical.header_too_large else "none"))
        if not client:  # SPF might have passed, or the message may have been written on this host
            findings.append(MethodResult("spf", author, UNKNOWN))
        if not isinstance(policy, dmarc.DmarcPolicy):
            return _as_facts([*findings, MethodResult("dmarc", author, policy)])
        (result,) = await _side_by_side([self._dmarc_result(spelled, policy, findings)], deadline)
        facts = _as_facts([*findings, MethodResult("dmarc", author, result)])
        return facts | {"dmarc:policy": policy.action} if result in ("pass", "fail") else facts

    async def _policy(self, author: str) -> dmarc.DmarcPolicy | str:
        """The author's policy, or else what DMARC's result is for want of one."""
        return (await dmarc.policy_for(author, self._resolver) or "none") if author else "permerror"

    async def _dmarc_result(
        self, author: str, policy: dmarc.DmarcPolicy, findings: list[MethodResult]
    ) -> str:
        """It is `fail` only if nothing that could have made it `pass` is unknown."""
        findings = [each._replace(domain=_in_ascii(each.domain)) for each in findings]
        if any(each.result == "pass" and each.domain == author for each in findings):
            return "pass"
        verdict = "fail"
        for method, domain, result in findings:
            if domain != author and (method in policy.strict or not dmarc.could_align(domain, author)):
                continue
            if result in ("temperror", UNKNOWN):
                verdict = result
            elif result == "pass":
                try:
                    if await dmarc.same_organisation(domain, author, self._resolver):
                        return "pass"
                except DnsError as error:
                    verdict = _after(error)
        return verdict


async def _side_by_side(work: list[Coroutine[Any, Any, Any]], deadline: float) -> list[Any]:
    """Each has its own result, or a forger could stall one look-up to be rid of them all."""
    results = [start(_result(coroutine)) for coroutine in work]
    if tasks := {at: ensure_future(each) for at, each in enumerate(results) if isinstance(each, Waiting)}:
        try:
            await wait(tasks.values(), timeout=deadline - monotonic())
            for at, task in tasks.items():
                results[at] = task.result() if task.done() else "temperror"
        finally:
            for task in tasks.values():
                task.cancel()
    return results


async def _result(work: Coroutine[Any, Any, Any]) -> Any:
    try:
        return await work
    except DnsError as error:
        return _after(error)


def _after(error: DnsError) -> str:
    """The result where a look-up failed. A fault of our own resolvers says nothing of the sender."""
    return UNKNOWN if isinstance(error, DnsDownError) else "temperror"


def _as_facts(findings: list[MethodResult]) -> dict[str, str]:
    domains: dict[str, dict[str, None]] = {}
    for method, domain, result in findings:
        if result != UNKNOWN:
            domains.setdefault(f"{method}:{result}", {})[domain] = None
    return {name: " ".join(filter(None, found)) for name, found in domains.items()}


def _domain(address: str) -> str:
    domain = address.rpartition("@")[2].lower().removesuffix(".")
    return domain if DOMAIN.fullmatch(domain) else ""


def _in_ascii(domain: str) -> str:
    if not domain.isascii():
        with suppress(UnicodeError):
            return domain.encode("idna").decode()
    return domain
