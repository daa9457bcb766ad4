"""Parsing and running parts on stored mail, in the learner, the trainer or a command, at no risk to the rest.

What raises or overruns is an error for the caller to catch. What kills the process is put on the list of
killers by its parent, which starts the work again; this time that attempt is an error too. To code that reads
a message outside any attempt, one that cannot be parsed is empty.
"""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from mailfilter.api.errors import MailfilterError, cause
from mailfilter.config import Config
from mailfilter.mail import content
from mailfilter.mail.message import Message
from mailfilter.processes import vitals
from mailfilter.processes.killers import killers_of
from mailfilter.processes.vitals import HEAD_BYTES, PART_STARTED
from mailfilter.processes.watch import SKIPPED, Watch
from mailfilter.scoring.calls import PART_ERRORS, Call, direct


class _Attempts:
    def __init__(self, config: Config) -> None:
        self._killers, self._main_thread = killers_of(config.state), threading.main_thread().ident
        self._watch = Watch(vitals.own(), config.plugins.timeout, lambda part, seconds: None)

    def bounded(self, message: Message | None) -> Call:
        if threading.get_ident() != self._main_thread:  # no other can be interrupted
            return partial(self._unwatched, message)
        if message:
            self._watch.take_up(message, self._killers)
        return self._watch

    def _unwatched(
        self, message: Message | None, part: str, function: Callable[..., Any], /, *arguments: Any
    ) -> Any:
        if message and part in self._killers.parts(bytes(message.raw[:HEAD_BYTES])):
            raise MailfilterError(SKIPPED)
        return function(*arguments)


_attempts: _Attempts | None = None
_faults: WeakKeyDictionary[Message, str] = WeakKeyDictionary()
"""The cause for each message that has been made empty."""


def begin(config: Config) -> None:
    """From now on, bound and blame this process's attempts. Until then they are plain calls."""
    global _attempts
    _attempts, Message.guarded_read = _Attempts(config), _guarded_read


def bounded(message: Message | None) -> Call:
    """What to make attempts on this message with, until an attempt is made on another."""
    return _attempts.bounded(message) if _attempts else direct


def attempt(part: str, function: Callable[..., Any], /, *arguments: Any) -> Any:
    """A `Call`. The message at stake is the one among the arguments, or else the last one that was."""
    message = None
    for argument in arguments:
        if isinstance(argument, Message):
            message = argument
    return bounded(message)(part, function, *arguments)


def parse_fault(message: Message) -> str | None:
    """Parse a message, and say why it cannot be parsed if so. Otherwise it is safe to read from now on."""
    try:
        attempt("parse", _parse, message)
    except PART_ERRORS as error:
        return cause(error)
    return _faults.get(message)


def _guarded_read(message: Message) -> content.Content:
    if vitals.own().numbers[PART_STARTED]:  # the attempt that is under way answers for it
        return _read(message)
    try:
        read: content.Content = attempt("parse", _read, message)
    except PART_ERRORS as error:
        _faults[message], read = cause(error), content.read(b"")
    return read


def _read(message: Message) -> content.Content:
    return content.read(message.scanned)


def _parse(message: Message) -> object:
    message.parse()
    return message.sender, message.links, message.attachments
