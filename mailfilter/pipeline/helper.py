"""A helper: a process in which plugins' parts see one message at a time, so that they hold up no other."""

import asyncio
import operator
import socket
import struct
from collections.abc import Iterator
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from mailfilter.adjust.snapshots import Snapshots
from mailfilter.api.envelope import Envelope
from mailfilter.api.errors import MailfilterError, cause
from mailfilter.api.facts import Facts
from mailfilter.api.roles import Check
from mailfilter.mail.message import Message
from mailfilter.pipeline import checks
from mailfilter.pipeline.parts import vote
from mailfilter.processes.nursery import Nursery
from mailfilter.processes.vitals import Vitals
from mailfilter.processes.watch import Watch
from mailfilter.scoring.calls import Overdue
from mailfilter.scoring.result import Result
from mailfilter.scoring.stretches import always
from mailfilter.store.record import storable

LENGTH = struct.Struct(">I")
GRACE_SECONDS = 1.0
"""How long past its own time limit a part may keep a helper before that is killed."""


class Job(msgspec.Struct, frozen=True):
    """What a worker asks for. The message's `size` bytes follow it."""

    size: int
    skipping: list[str] = []
    check: int | None = None
    """The check's place among those configured. Without one, the message is to be scored."""
    envelope: Envelope = Envelope()


class Done(msgspec.Struct, frozen=True):
    result: Result | None = None
    facts: dict[str, str] | None = None
    seconds: dict[str, float] = {}
    failure: str = ""
    """Why there is neither a result nor facts."""
    lost: bool = False
    lost_in: str | None = None
    """The part that the helper was in when it died."""


def frame(record: Job | Done) -> bytes:
    data = msgspec.msgpack.encode(record)
    return LENGTH.pack(len(data)) + data


def nursery_for(snapshots: Snapshots, inherited: list[socket.socket]) -> Nursery:
    """Call it before the worker has threads. The helpers will not keep the `inherited` sockets open."""
    config = snapshots.config
    return Nursery(
        lambda connection, vitals: Helper(snapshots, vitals).serve(connection),
        lambda part, why: frame(Done(failure=f"its process was lost: {why}", lost=True, lost_in=part)),
        snapshots.refresh,
        config.plugins.timeout + GRACE_SECONDS,
        inherited,
    )


class Helper:
    def __init__(self, snapshots: Snapshots, vitals: Vitals) -> None:
        self._snapshots = snapshots
        self._seconds: dict[str, float] = {}
        self._watch = Watch(vitals, snapshots.config.plugins.timeout, self._seconds.__setitem__)
        self._checks: dict[int, Check] = {}
        self._loop = asyncio.Runner()
        self._has_own_parts = False

    def serve(self, connection: socket.socket) -> None:
        for job, message in _jobs(connection):
            self._seconds.clear()
            self._watch.skipping = job.skipping
            try:
                if job.check is None:
                    done = Done(result=self._score(message), seconds=self._seconds)
                else:
                    done = Done(facts=dict(self._loop.run(self._find(job.check, message, job.envelope))))
            except BaseException as error:
                done = Done(failure=storable(cause(error)))
            connection.sendall(frame(done))

    def _score(self, message: Message) -> Result:
        if not self._has_own_parts:
            # Inherited parts would share a factory's connection with other helpers, and lack its threads.
            self._has_own_parts = True
            with suppress(Overdue, MailfilterError):  # the inherited ones are better than none
                self._watch("factories", self._snapshots.rebuild_model, timed=False)
        self._snapshots.refresh()
        result = vote(self._snapshots.model, message, self._watch, always)
        return replace(result, failures={part: storable(why) for part, why in result.failures.items()})

    async def _find(self, number: int, message: Message, envelope: Envelope) -> Facts:
        """It needs no time limit here: the worker hangs up at `checks.timeout`, which ends this process."""
        config = self._snapshots.config
        if number not in self._checks:
            self._checks[number] = checks.build(
                config, self._snapshots.registry, checks.configured(config)[number]
            )
        return await checks.find(self._checks[number], message, envelope, operator.call)


def _jobs(connection: socket.socket) -> Iterator[tuple[Job, Message]]:
    with connection.makefile("rb") as stream:
        while length := stream.read(LENGTH.size):
            job = msgspec.msgpack.decode(stream.read(*LENGTH.unpack(length)), type=Job)
            yield job, Message(stream.read(job.size))
