"""One connection from a client of Rspamd's: one request, one response."""

import asyncio
import hmac
from collections.abc import Awaitable, Callable
from functools import partial
from http import HTTPStatus

from mailfilter.delivery.maildir import Origin
from mailfilter.delivery.paths import CONTROL
from mailfilter.frontends import replies
from mailfilter.frontends.client import attributes_of
from mailfilter.frontends.connections import LimitError, is_among
from mailfilter.frontends.exchange import Exchange, Response
from mailfilter.frontends.rspamd.request import HttpError, HttpRequest
from mailfilter.frontends.rspamd.response import CheckReply, as_http, fault_report, for_exim, report
from mailfilter.frontends.services import Services
from mailfilter.frontends.unpacking import PackingError, from_zstd
from mailfilter.mail.fields import field_pattern, header_end
from mailfilter.mail.recipients import readable
from mailfilter.policy.decision import Action, Decision, Fate
from mailfilter.policy.stamp import edited_end
from mailfilter.store.lesson import Label, source_of

CHECKS = ("/checkv2", "/symbols", "/check")
LESSONS: dict[str, Label] = {"/learnspam": "spam", "/learnham": "ham"}
DELIVERED_TO = field_pattern("delivered-to")
WRONG_PASSWORD_SECONDS = 1.0


class RspamdSession(Exchange):
    def __init__(self, services: Services) -> None:
        super().__init__(services, "rspamd", services.config.rspamd.peers)
        self._request = HttpRequest(self.spool.write)
        self._respond: Callable[[], Awaitable[Response]] | None = None

    def connection_lost(self, exc: Exception | None) -> None:
        self._request.close()
        self._respond = None
        super().connection_lost(exc)

    def refuse(self, error: LimitError) -> None:
        self.send(as_http(fault_report(replies.LIMITS[error.limit])))
        self.hang_up()

    def read(self, data: bytes) -> None:
        request = self._request
        request.feed(data)
        if request.has_head and not self._respond:
            self._respond = self._route(request)
            if request.header(b"expect").lower() == "100-continue" and not request.complete:
                self.send(b"HTTP/1.1 100 Continue\r\n\r\n")
        if request.complete and self._respond:
            packed = "zstd" in (request.header(b"compression"), request.header(b"content-encoding"))
            self.answer(self._respond, from_zstd if packed else None)
        else:
            self.acknowledge()

    def read_end(self) -> None:
        if self._request.has_head:
            raise HttpError(HTTPStatus.BAD_REQUEST, "the message is shorter than its Content-Length")

    def failure(self, error: Exception) -> bytes:
        request = self._request
        if isinstance(error, PackingError):
            error = HttpError(HTTPStatus.BAD_REQUEST, str(error))
        refusal = replies.unreadable(str(error)) if isinstance(error, HttpError) else replies.for_error(error)
        if request.from_exim:  # anything but a verdict makes its `spam` condition defer
            return b"RSPAMD/1.3 75 EX_TEMPFAIL %s\r\n" % refusal.wire.rstrip()
        if request.path in CHECKS:
            return as_http(fault_report(refusal))
        if isinstance(error, HttpError):
            return as_http({"error": str(error)}, error.status)
        status = HTTPStatus.SERVICE_UNAVAILABLE if refusal.code < 500 else HTTPStatus.REQUEST_ENTITY_TOO_LARGE
        return as_http({"error": str(refusal)}, status)

    def _route(self, request: HttpRequest) -> Callable[[], Awaitable[Response]]:
        limits, length = self.services.config.limits, request.header(b"content-length")
        if length and int(length) > limits.message_bytes:
            raise LimitError("message_bytes")
        if request.path in CHECKS:
            return self._check
        if request.path in LESSONS:
            return partial(self._learn, LESSONS[request.path])
        if request.path == "/ping":
            return _pong
        raise HttpError(HTTPStatus.NOT_FOUND, "mailfilter serves /checkv2, /learnspam, /learnham and /ping")

    async def _check(self) -> Response:
        request = self._request
        if not request.has_body:
            raise HttpError(HTTPStatus.LENGTH_REQUIRED, "the message has no Content-Length")
        # The mail server has accepted every recipient, so a deferral would only bring them all back again.
        # Past the limit we judge for only some of them, and cannot withhold mail from the others.
        most = self.services.config.limits.recipients
        strongest = Action.REJECT if len(request.recipients) <= most else Action.TAG
        # No client can be told to accept a message and drop it, so what would be held is tagged.
        answer = await self.services.run(
            self.spool, request.envelope(self.peer, most), strongest, self._act, may_hold=False
        )
        return iter([for_exim(answer) if request.from_exim else as_http(answer)])

    async def _act(self, decision: Decision) -> tuple[Fate, str, CheckReply]:
        config, request = self.services.config, self._request
        fate, refusal = Fate.PASSED, None
        if decision.action is Action.DEFER or decision.action is Action.REJECT:
            sender, *recipients = [CONTROL.sub(b"?", each) for each in (request.sender, *request.recipients)]
            origin = Origin(sender, recipients, attributes_of(decision.envelope))
            fate, refusal = await self.services.withhold(self.spool, decision, origin, "")
        raw = self.spool.view()
        head = raw[: edited_end(raw, config.limits.header_bytes)]
        return fate, str(refusal or ""), report(decision, head, config, refusal)

    async def _learn(self, label: Label) -> Response:
        section = self.services.config.rspamd
        if not is_among(self.peer, section.learn_peers) and not (
            section.password and hmac.compare_digest(self._request.password, section.password.encode())
        ):
            await asyncio.sleep(WRONG_PASSWORD_SECONDS if self._request.password else 0)
            raise HttpError(
                HTTPStatus.FORBIDDEN, "learning needs rspamd.password, or a peer in rspamd.learn_peers"
            )
        if not self.spool.size:
            raise HttpError(HTTPStatus.BAD_REQUEST, "there is no message")
        user = self._request.header(b"deliver-to") or self._request.header(b"user") or self._mailbox_owner()
        await asyncio.to_thread(
            self.services.submit, self.spool.view(), label, source_of(user) if user else "rspamd"
        )
        return iter([as_http({"success": True})])

    def _mailbox_owner(self) -> str:
        """Most IMAPSieve scripts name no user, and one user's move must not pass for the administrator's."""
        raw = self.spool.view()
        field = DELIVERED_TO.search(raw[: header_end(raw, self.services.config.limits.header_bytes)])
        return readable(field["value"].strip().strip(b"<>")[:320]) if field else ""


async def _pong() -> Response:
    return iter([as_http(b"pong\r\n")])
