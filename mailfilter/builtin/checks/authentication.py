"""SPF, DKIM and DMARC. They are one check, because DMARC judges by what the other two found."""

import re
from asyncio import Future, wait
from contextlib import suppress
from time import time
from typing import NamedTuple

from mailfilter import DnsDownError, DnsError, Envelope, Facts, Message, Resolver
from mailfilter.builtin.checks import dkim, dmarc
from mailfilter.builtin.checks.addresses import client_address
from mailfilter.builtin.checks.canonical import Canonical
from mailfilter.builtin.checks.eager import start
from mailfilter.builtin.checks.spf import spf_result

DOMAIN = re.compile(r"[\w.-]{1,253}")


class Finding(NamedTuple):
    method: str
    domain: str
    result: str
    """RFC 8601's word, or an empty string if it could not be found out."""


class Authentication:
    """SPF, DKIM and DMARC: which domains vouch for the message."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver

    async def __call__(self, message: Message, envelope: Envelope) -> Facts:
        if envelope.outbound:
            return {}
        author, client = _domain(message.sender), client_address(envelope.client)
        spelled, canonical = _in_ascii(author), Canonical(message)
        signatures = dkim.signatures(canonical, spelled)
        # Each runs by itself, or a forger could stall one look-up to be rid of all the results.
        tasks = {
            start(each.result(canonical, self._resolver, time())): ("dkim", each.domain)
            for each in signatures
        }
        if client:
            spf = start(spf_result(self._resolver, client, envelope.sender, envelope.helo))
            tasks[spf] = "spf", _domain(envelope.sender or envelope.helo)
        policy = start(self._policy(spelled))
        try:
            if waiting := [task for task in (policy, *tasks) if not task.done()]:
                await wait(waiting, timeout=self._resolver.timeout)
            findings = [Finding(*subject, _result(task)) for task, subject in tasks.items()]
            found = policy.result() if policy.done() else "temperror"
        finally:
            for task in (policy, *tasks):
                task.cancel()
        dns_is_up = found != "" and all(each.result for each in findings)
        if not signatures and dns_is_up:
            findings.append(Finding("dkim", "", "permerror" if canonical.header_too_large else "none"))
        if not client:  # SPF might have passed, or the message may have been written on this host
            findings.append(Finding("spf", author, ""))
        if isinstance(found, str):
            return _as_facts([*findings, Finding("dmarc", author, found)])
        result = await self._dmarc_result(spelled, found, findings)
        facts = _as_facts([*findings, Finding("dmarc", author, result)])
        return facts | {"dmarc:policy": found.action} if result in ("pass", "fail") else facts

    async def _policy(self, author: str) -> dmarc.Policy | str:
        """The author's policy, or else what DMARC's result is for want of one."""
        if not author:
            return "permerror"
        try:
            return await dmarc.policy_for(author, self._resolver) or "none"
        except DnsError as error:
            return _after(error)

    async def _dmarc_result(self, author: str, policy: dmarc.Policy, findings: list[Finding]) -> str:
        """It is `fail` only if nothing that could have made it `pass` is unknown."""
        findings = [each._replace(domain=_in_ascii(each.domain)) for each in findings]
        if any(each.result == "pass" and each.domain == author for each in findings):
            return "pass"
        verdict = "fail"
        for method, domain, result in findings:
            if domain != author and (method in policy.strict or not dmarc.could_align(domain, author)):
                continue
            if result in ("temperror", ""):
                verdict = result
            elif result == "pass":
                try:
                    if await dmarc.same_organisation(domain, author, self._resolver):
                        return "pass"
                except DnsError as error:
                    verdict = _after(error)
        return verdict


def _result(task: Future[str]) -> str:
    try:
        return task.result() if task.done() else "temperror"
    except DnsError as error:
        return _after(error)


def _after(error: DnsError) -> str:
    """The result where a look-up failed. A fault of our own resolvers says nothing of the sender."""
    return "" if isinstance(error, DnsDownError) else "temperror"


def _as_facts(findings: list[Finding]) -> dict[str, str]:
    domains: dict[str, dict[str, None]] = {}
    for method, domain, result in findings:
        if result:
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
