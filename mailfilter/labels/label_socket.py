"""The Unix socket through which accounts that cannot open the store submit labels.

A request is one line of JSON, then the message. The reply is one line: `ok`, or what went wrong.
"""

import logging
import pwd
import shutil
import socket
import socketserver
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from mailfilter.api.errors import MailfilterError, cause
from mailfilter.config import Config
from mailfilter.labels.label_queue import submit
from mailfilter.mail.budget import TOTAL_BYTES
from mailfilter.store.lesson import Label, source_of

_TIMEOUT = 10

log = logging.getLogger(__name__)


class LabelRequest(msgspec.Struct, frozen=True):
    version: Literal[1]
    label: Label
    size: Annotated[int, msgspec.Meta(ge=1, le=2 * TOTAL_BYTES)]
    user: Annotated[str, msgspec.Meta(pattern=r"\A[^\x00-\x1f]{1,320}\Z")] | None


def send(path: Path, scanned: bytes, label: Label, user: str | None) -> None:
    """Return once the daemon has the label safe on disk."""
    try:
        with socket.socket(socket.AF_UNIX) as peer:
            peer.settimeout(_TIMEOUT)
            peer.connect(str(path))
            peer.sendall(msgspec.json.encode(LabelRequest(1, label, len(scanned), user)) + b"\n" + scanned)
            reply = peer.makefile("rb").readline(1000).decode(errors="replace").strip()
    except OSError as error:
        raise MailfilterError(
            f"cannot submit through {path}: {error.strerror or error}; the daemon must be running, "
            "and this account must be in `learning.socket_group`"
        ) from error
    if reply != "ok":
        raise MailfilterError(f"the daemon did not take the label: {reply or 'it hung up'}")


@contextmanager
def listening(config: Config, path: Path) -> Iterator[None]:
    """Serve the socket from threads, so that it answers whatever the state of the store."""

    class Handler(socketserver.StreamRequestHandler):
        timeout = _TIMEOUT

        def handle(self) -> None:
            try:
                request = msgspec.json.decode(self.rfile.readline(2000), type=LabelRequest)
                if len(raw := self.rfile.read(request.size)) < request.size:
                    raise MailfilterError("the message was cut short")
                submit(config, raw, request.label, source_of(request.user or _login(self.connection)))
                reply = "ok"
            except (MailfilterError, msgspec.DecodeError, OSError) as error:
                reply = cause(error)
                log.warning("a submission failed: %s", reply)
            with suppress(OSError):
                self.wfile.write(f"{reply}\n".encode())

    class Server(socketserver.ThreadingUnixStreamServer):
        daemon_threads = True
        request_queue_size = 256

    with Server(str(path), Handler, bind_and_activate=False) as server:
        try:
            if path.is_socket():
                path.unlink()
            server.server_bind()
            path.chmod(0o660)  # nobody can connect before it listens
            if group := config.learning.socket_group:
                shutil.chown(path, group=group)
            server.server_activate()
        except (OSError, LookupError) as error:
            raise MailfilterError(
                f"cannot listen on {path}: {cause(error)} - at `learning.socket`"
            ) from error
        threading.Thread(target=server.serve_forever, args=(3600,), daemon=True).start()
        yield


def _login(peer: socket.socket) -> str:
    _, uid, _ = struct.unpack("iII", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)
