"""A next hop on a real socket that records what it is sent and misbehaves on request."""

import re
import socket
import socketserver
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

EXTENSIONS = ("PIPELINING", "SIZE", "8BITMIME", "SMTPUTF8", "DSN", "AUTH PLAIN")
HANG_UP, STALL = object(), object()
VERDICT_HEADER = re.compile(rb"(?im)^X-(?:Mailfilter|Spam-Flag|Spam-Status):.*\n(?:[ \t].*\n)*")


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


def without_verdict(content):
    return VERDICT_HEADER.sub(b"", content)


@dataclass
class Received:
    mail: bytes
    rcpts: list[bytes]
    """Like `mail`, whole command lines."""
    content: bytes


class Hop(socketserver.ThreadingTCPServer):
    """`answers` maps the start of a command, "greeting", "content" or "." to a reply, HANG_UP or STALL.

    A list of them is used up in order, after which the hop behaves; None in it behaves once.
    """

    daemon_threads = allow_reuse_address = True
    request_queue_size = 512

    def __init__(self, lmtp=False, extensions=EXTENSIONS, tls=None, port=0):
        super().__init__(("127.0.0.1", port), Conversation)
        self.lmtp, self.extensions, self.tls = lmtp, extensions, tls
        self.port = self.server_address[1]
        self.url = f"{'lmtp' if lmtp else 'smtp'}://127.0.0.1:{self.port}"
        self.answers, self.messages, self.commands = {}, [], []
        self.connections, self.open = 0, set()
        self.release = threading.Event()
        """Ends every STALL."""
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def drop_connections(self, farewell=b""):
        for connection in list(self.open):
            with suppress(OSError):
                connection.sendall(farewell)
                connection.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.release.set()
        self.shutdown()
        self.server_close()
        self.drop_connections()

    def __exit__(self, *_):
        self.close()


class Conversation(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections += 1
        self.server.open.add(self.request)
        with suppress(OSError, EOFError):
            self.converse()
        self.server.open.discard(self.request)

    def choose(self, step, usual):
        for start, answer in list(self.server.answers.items()):
            if step.startswith(start.encode()):
                if isinstance(answer, list):
                    answer = answer.pop(0) if answer else None
                if answer is HANG_UP:
                    raise EOFError
                if answer is STALL:
                    self.server.release.wait(60)
                elif answer is not None:
                    return answer
        return usual

    def say(self, reply):
        self.connection.sendall(reply.encode() + b"\r\n")
        return reply[0] in "23"

    def converse(self):
        hop, mail, rcpts = self.server, None, []
        self.say(self.choose(b"greeting", "220 hop"))
        while line := self.rfile.readline().removesuffix(b"\r\n"):
            hop.commands.append(line)
            verb = line.split()[0].upper()
            if verb == (b"LHLO" if hop.lmtp else b"EHLO"):
                offers = "".join(f"250-{each}\r\n" for each in ("hop", *hop.extensions))
                self.say(self.choose(line, offers + "250 HELP"))
            elif verb == b"MAIL":
                mail, rcpts = line if self.say(self.choose(line, "250 sender ok")) else None, []
            elif verb == b"RCPT":
                rcpts += [line] if self.say(self.choose(line, "250 ok" if mail else "503 no MAIL")) else []
            elif verb == b"DATA":
                if self.say(self.choose(line, "354 go on" if rcpts else "503 no RCPT")):
                    self.take(Received(mail, rcpts, self.read_content()))
                    mail, rcpts = None, []
            elif verb == b"STARTTLS" and hop.tls:
                self.say(self.choose(line, "220 go on"))
                self.connection = hop.tls.wrap_socket(self.connection, server_side=True)
                self.rfile = self.connection.makefile("rb")
            else:
                usual = {b"HELO": "250 hop", b"XFORWARD": "250 ok", b"XCLIENT": "220 hop", b"QUIT": "221 bye"}
                self.say(self.choose(line, usual.get(verb, "500 what?")))

    def read_content(self):
        """As lenient as the worst servers: a bare LF ends a line, and so can end the message."""
        lines = []
        self.rfile.peek(1)
        if interruption := self.choose(b"content", None):
            self.say(interruption)
        while (line := self.rfile.readline()) not in (b".\r\n", b".\n"):
            if not line:
                raise EOFError
            lines.append(line.removeprefix(b"."))
        return b"".join(lines)

    def take(self, message):
        taken = False
        for _ in message.rcpts if self.server.lmtp else [None]:
            reply = self.choose(b".", "250 2.0.0 queued")
            if reply.startswith("2") and not taken:
                taken = True
                self.server.messages.append(message)
            self.say(reply)
