"""One connection from a mail server, which may carry many messages."""

import logging
from functools import partial
from time import monotonic
from typing import Self

import msgspec

from mailfilter.api.envelope import Envelope
from mailfilter.delivery.maildir import Origin
from mailfilter.delivery.paths import CONTROL
from mailfilter.delivery.reply import Reply
from mailfilter.frontends import replies
from mailfilter.frontends.client import attributes_of, received
from mailfilter.frontends.conversation import Conversation
from mailfilter.frontends.handover import Handover
from mailfilter.frontends.milter import wire
from mailfilter.frontends.milter.edits import header_edits
from mailfilter.frontends.services import Services
from mailfilter.frontends.spool import Spool
from mailfilter.mail.recipients import readable
from mailfilter.policy.decision import Action, Decision, Fate
from mailfilter.policy.stamp import edited_end

log = logging.getLogger(__name__)

CONTINUE, DISCARD = wire.packet(b"c"), wire.packet(b"d")
HEADER, MACROS = b"LD"
LONGEST_ADDRESS = 4096


def address_in(data: bytes) -> bytes:
    address = data.partition(b"\0")[0][:LONGEST_ADDRESS]
    return CONTROL.sub(b"?", address.removeprefix(b"<").removesuffix(b">"))


def reply_packet(reply: Reply) -> bytes:
    return wire.packet(b"y", reply.wire.rstrip() + b"\0")


class Saved(msgspec.Struct, frozen=True):
    """All that a session knows before a message's content begins."""

    unread: bytes
    options: int
    client: tuple[str | None, str]
    helo: str
    macros: dict[bytes, bytes]
    sender: bytes
    recipients: list[bytes]


class MilterSession(Conversation):
    def __init__(self, services: Services) -> None:
        super().__init__(services, "milter", services.config.milter.peers)
        self._reader = wire.PacketReader()
        self._options = 0
        self._client: tuple[str | None, str] = None, ""
        self._helo = ""
        self._macros: dict[bytes, bytes] = {}
        self._sender = b""
        self._recipients: list[bytes] = []
        self._in_body = False
        self.lease.hand_over = self._hand_over

    @classmethod
    def resumed(cls, services: Services, state: bytes) -> Self:
        """The session that another worker has handed over."""
        self, saved = cls(services), msgspec.msgpack.decode(state, type=Saved)
        self._reader.partial, self._options, self._macros = saved.unread, saved.options, saved.macros
        self._client, self._helo = saved.client, saved.helo
        self._sender, self._recipients = saved.sender, saved.recipients
        self.lease.in_transaction = True
        return self

    def _hand_over(self, handover: Handover) -> None:
        if self.spool.size or self.transport.is_closing() or self.transport.get_write_buffer_size():
            return
        known = self._options, self._client, self._helo, self._macros, self._sender, self._recipients
        state = msgspec.msgpack.encode(Saved(self._reader.partial, *known))
        if handover.give(self.transport.get_extra_info("socket").fileno(), "milter", state):
            self.transport.close()

    def receive(self, data: bytes) -> None:
        # The mail server saves up steps that need no reply, so even its first word may mean a transaction.
        self.lease.heard, self.lease.in_transaction = monotonic(), True
        try:
            headers: list[bytes] = []
            packets = self._reader.feed(data)
            for packet in packets:
                if packet[0] == HEADER:
                    headers.append(packet)
                elif packet[0] == MACROS:
                    if packet[1:2] in (b"M", b"E"):
                        self._note_macros(packet[1:])
                else:
                    if headers:
                        self._add_headers(headers)
                    self._step(packet[:1], packet[1:])
            if headers:
                self._add_headers(headers)
            if not packets or packets[-1][:1] not in b"EO":
                self.acknowledge()
        except wire.ProtocolError as error:
            log.warning("milter client %s sent %s", self.peer, error)
            self.hang_up()

    def _step(self, command: bytes, data: bytes) -> None:
        if self.lease.working and command not in b"AQ":
            raise wire.ProtocolError("a command before our reply to its message")
        if command in b"BE":
            self.spool.write(data if self._in_body else b"\r\n" + data)
            self._in_body = True
            if command == b"E":
                return self._end_message()
        elif command == b"M":
            self._forget_message()
            self._sender = address_in(data)
        elif command == b"R":
            if len(self._recipients) <= self.services.config.limits.recipients:
                self._recipients.append(address_in(data))
        elif command == b"C":
            self._client, self._helo = wire.client_in(data), ""
        elif command == b"H":
            self._helo = wire.text_in(data)
        elif command == b"O":
            self._options, answer = wire.negotiate(data)
            return self.send(answer)
        elif command in b"AK":
            self.lease.in_transaction, self._macros = False, {}
            return self._forget_message()
        elif command == b"Q":
            return self.hang_up()
        elif command not in wire.NO_REPLY:
            raise wire.ProtocolError(f"the unknown command {command!r}")
        return None if self._options & wire.NO_REPLY[command] else self.send(CONTINUE)

    def _note_macros(self, data: bytes) -> None:
        """Those of MAIL come just before it and name the login. The queue id may come only with the end."""
        macros = wire.macros_in(data)
        if data.startswith(b"M"):
            self._macros = macros
        elif macros.get(b"i"):
            self._macros[b"i"] = macros[b"i"]

    def _add_headers(self, packets: list[bytes]) -> None:
        colon = b":" if self._options & wire.LEADING_SPACE else b": "
        lines = b"\n".join([packet[1:-1].replace(b"\0", colon, 1) for packet in packets]) + b"\n"
        self.spool.write(lines.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
        if not self._options & wire.NO_REPLY[b"L"]:
            self.send(CONTINUE * len(packets))
        packets.clear()

    def _forget_message(self) -> None:
        if self.spool.size:
            self.take_spool().close()
        self._sender, self._recipients, self._in_body = b"", [], False

    def _end_message(self) -> None:
        # Past the limit we know only some recipients, and cannot withhold mail from the others.
        complete = 0 < len(self._recipients) <= self.services.config.limits.recipients
        strongest = Action.REJECT if complete else Action.TAG
        envelope = Envelope(
            frontend="milter",
            peer=self.peer,
            client=self._client[0],
            client_name=self._client[1],
            helo=self._helo,
            sender=readable(self._sender),
            recipients=tuple(map(readable, self._recipients)),
            user=wire.text_in(self._macros.get(b"auth_authen", b"")),
            outbound=bool(self._macros.get(b"auth_authen")),
            queue_id=wire.text_in(self._macros.get(b"i", b"")),
        )
        origin = Origin(self._sender, self._recipients)
        self.in_background(self._answer(self.take_spool(), envelope, origin, strongest))
        self._forget_message()
        self._macros = {}

    async def _answer(self, spool: Spool, envelope: Envelope, origin: Origin, strongest: Action) -> None:
        try:
            answer = await self.services.run(spool, envelope, strongest, partial(self._act, spool, origin))
        except Exception as error:
            answer = reply_packet(replies.for_error(error))
        finally:
            spool.close()
        self.send(answer)
        self.lease.message_done()

    async def _act(self, spool: Spool, origin: Origin, decision: Decision) -> tuple[Fate, str, bytes]:
        config, envelope = self.services.config, decision.envelope
        if decision.action is Action.DELIVER or decision.action is Action.TAG:
            raw, spaced = spool.view(), bool(self._options & wire.LEADING_SPACE)
            head = raw[: edited_end(raw, config.limits.header_bytes)]
            edits = header_edits(head, decision, config.policy.subject_tag, spaced, config.own_verifier)
            return Fate.PASSED, "", edits + CONTINUE
        # The mail server hides its own Received header from a milter, so a held copy needs one from us.
        trace = received(envelope, "ESMTP", config.smtp.hostname, decision.id) if envelope.client else ""
        origin = origin._replace(client=attributes_of(envelope))
        fate, reply = await self.services.withhold(spool, decision, origin, trace)
        return fate, str(reply), DISCARD if fate is Fate.HELD else reply_packet(reply)
