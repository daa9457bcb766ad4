"""The commands of SMTP and LMTP that a proxy must take its own way."""

from typing import Self

import msgspec

from mailfilter.delivery.nexthop import Hop
from mailfilter.delivery.paths import MailPath
from mailfilter.delivery.reply import OK, DismissalError
from mailfilter.delivery.tls import Certificates
from mailfilter.frontends import replies
from mailfilter.frontends.client import ATTRIBUTES, direct_client, parse_xforward
from mailfilter.frontends.services import Services
from mailfilter.frontends.smtp.channel import Channel
from mailfilter.frontends.smtp.data import DataReader
from mailfilter.frontends.smtp.transaction import Caller, Transaction
from mailfilter.frontends.spool import Spool

XFORWARD = "XFORWARD " + b" ".join(ATTRIBUTES).decode()


def as_sent(arg: str | None) -> bytes:
    return (arg or "").encode(errors="surrogateescape")


class Hello(msgspec.Struct, frozen=True):
    """All that a session knows between two transactions."""

    name: bytes
    extended: bool
    lmtp: bool


class SmtpSession(Channel):
    def __init__(self, services: Services, certificates: Certificates | None, hop: Hop) -> None:
        super().__init__(services, certificates)
        self._hop = hop
        self._delivery = hop.begin()
        self._mx = services.config.smtp.mode == "mx"
        self._lmtp = False
        self._served = False
        self._forwarded: dict[bytes, bytes] = {}
        self._transaction: Transaction | None = None
        self._resuming: Hello | None = None

    @classmethod
    def resumed(cls, services: Services, certificates: Certificates | None, hop: Hop, state: bytes) -> Self:
        """The session that another worker has passed on."""
        self = cls(services, certificates, hop)
        self._resuming, self._served = msgspec.msgpack.decode(state, type=Hello), True
        return self

    async def push(self, status: str | bytes) -> None:
        if not (hello := self._resuming):
            return await super().push(status)
        assert self.session  # this would be the greeting, which the client has had
        self.session.host_name = hello.name.decode(errors="surrogateescape")
        self.session.extended_smtp, self._lmtp, self._resuming = hello.extended, hello.lmtp, None
        return None

    def reset(self) -> None:
        if self._transaction:
            self._delivery.reset()
        self._transaction, self._forwarded = None, {}
        self.lease.in_transaction = False

    def finish(self) -> None:
        self._delivery.close()

    async def smtp_HELO(self, hostname: str) -> None:
        self._lmtp = self._lmtp and not hostname
        await super().smtp_HELO(hostname)

    async def smtp_EHLO(self, hostname: str) -> None:
        await self._hello(hostname, lmtp=False)

    async def smtp_LHLO(self, hostname: str) -> None:
        if self._mx:
            return await self.push("500 5.5.1 This is an SMTP server")
        return await self._hello(hostname, lmtp=True)

    async def smtp_XFORWARD(self, arg: str | None) -> None:
        if self.lease.stranger:
            return await self.push("550 5.7.0 XFORWARD is for trusted peers")
        if self._transaction:
            return await self.push("503 5.5.1 XFORWARD comes before MAIL")
        if not (attributes := parse_xforward(as_sent(arg))):
            return await self.push("501 5.5.4 Syntax: XFORWARD attribute=value...")
        self._forwarded |= attributes
        return await self.send(OK.wire, batch=True)

    async def smtp_MAIL(self, arg: str | None) -> None:
        if await self.check_helo_needed():
            return None
        self.deferred = False
        if self._transaction:
            return await self.push("503 5.5.1 A transaction is already open")
        if not (sender := MailPath.parse(b"FROM", as_sent(arg))):
            return await self.push("501 5.1.7 Syntax: MAIL FROM:<address>")
        if self.services.connections.draining and self._served:
            return self.hang_up(replies.LIMITS["draining"].wire)
        transaction = Transaction(self.services, self._delivery, self._caller())
        self.lease.working = True
        try:
            reply = await transaction.mail(sender)
            if reply.ok:
                self._transaction, self.lease.in_transaction = transaction, True
        finally:
            if not self._transaction:
                self._delivery.reset()
        return await self.send(reply.wire, batch=True)

    async def smtp_RCPT(self, arg: str | None) -> None:
        if not self._transaction:
            return await self._out_of_order()
        recipient = MailPath.parse(b"TO", as_sent(arg))
        if not recipient or not recipient.address:
            return await self.push("501 5.1.3 Syntax: RCPT TO:<address>")
        self.lease.working = True
        return await self.send((await self._transaction.rcpt(recipient)).wire, batch=True)

    async def smtp_DATA(self, arg: str | None) -> None:
        transaction = self._transaction
        if not transaction or not transaction.recipients:
            return await self._out_of_order()
        await self.send(b"354 End data with <CR><LF>.<CR><LF>\r\n")
        reader, spool, reused = DataReader(), Spool(self.services.budget), self._served
        try:
            await self.receive(reader, spool)
            self.lease.working = self._served = True
            try:
                answers = await transaction.data(spool, reader.mended)
            except DismissalError:
                raise
            except Exception as error:
                answers = [replies.for_error(error)] * len(transaction.recipients)
            self.lease.message_done()
            await self.send(b"".join([reply.wire for reply in answers[: None if self._lmtp else 1]]))
        finally:
            spool.close()
            self.reset()
        if reused and self.session:
            hello = Hello(as_sent(self.session.host_name), self.session.extended_smtp, self._lmtp)
            self.pass_on(msgspec.msgpack.encode(hello))
        return None

    async def _out_of_order(self) -> None:
        """A client that pipelines gets here after a deferral, and must not be given a reason to bounce."""
        code = "451 4.5.1" if self.deferred else "503 5.5.1"
        await self.push(f"{code} Send MAIL, an accepted RCPT and DATA, in that order")

    async def _hello(self, hostname: str, lmtp: bool) -> None:
        if not hostname:
            return await self.push("501 5.5.4 Syntax: EHLO hostname")
        self.reset()
        assert self.session
        self.session.host_name, self.session.extended_smtp, self._lmtp = hostname, True, lmtp
        offers = [self.hostname, "PIPELINING", f"SIZE {self.services.config.limits.message_bytes}"]
        if self._hop.offers_dsn:  # else the client must send the notices of success itself
            offers.append("DSN")
        if self.certificates and not self.secured:
            offers.append("STARTTLS")
        if not self.lease.stranger:
            offers.append(XFORWARD)
        offers += ["ENHANCEDSTATUSCODES", "8BITMIME"]
        return await self.send(("250-" + "\r\n250-".join(offers) + "\r\n250 SMTPUTF8\r\n").encode())

    def _caller(self) -> Caller:
        session = self.session
        assert session and session.host_name
        client = self._forwarded
        if self._mx and not client:
            port = session.peer[1] if isinstance(session.peer, tuple) else 0
            client = direct_client(self.peer, port, session.host_name, session.extended_smtp)
        protocol = "ESMTPS" if self.secured else "ESMTP" if session.extended_smtp else "SMTP"
        return Caller(self.peer, "LMTP" if self._lmtp else protocol, client)
