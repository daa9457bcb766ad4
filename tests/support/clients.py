"""Clients that send exactly the bytes that they are given."""

import re
import socket
import struct


def connect(address):
    if isinstance(address, tuple):
        connection = socket.create_connection(address, timeout=30)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(30)
    connection.connect(address)
    return connection


def crlf(text):
    return re.sub(rb"\r\n|\r|\n", b"\r\n", text)


def dotted(content):
    return (b"\r\n" + content).replace(b"\r\n.", b"\r\n..")[2:] + b".\r\n"


class Client:
    def __init__(self, address):
        self.socket = connect(address)
        self.file = self.socket.makefile("rb")

    def close(self):
        self.file.close()
        self.socket.close()


class Smtp(Client):
    def __init__(self, address, hello=b"EHLO client.example"):
        super().__init__(address)
        self.greeting = self.reply()
        self.offers = self.say(hello) if hello else None

    def reply(self):
        """A whole reply without its last line end, or nothing once the server has closed."""
        lines = [self.file.readline()]
        while lines[-1][3:4] == b"-":
            lines.append(self.file.readline())
        return b"".join(lines).removesuffix(b"\r\n")

    def say(self, line):
        self.socket.sendall(line + b"\r\n")
        return self.reply()

    def envelope(self, sender=b"<a@example.org>", recipients=(b"<b@example.com>",)):
        return [self.say(b"MAIL FROM:" + sender), *(self.say(b"RCPT TO:" + each) for each in recipients)]

    def data(self, content):
        assert self.say(b"DATA").startswith(b"354")
        self.socket.sendall(dotted(content))
        return self.reply()

    def send(self, content, *envelope, **named):
        """The first refusal, or else the reply to the message."""
        refusals = [reply for reply in self.envelope(*envelope, **named) if not reply.startswith(b"250")]
        return refusals[0] if refusals else self.data(content)

    def start_tls(self, context):
        self.socket = context.wrap_socket(self.socket, server_hostname="localhost")
        self.file = self.socket.makefile("rb")


def packet(command, data=b""):
    return struct.pack(">I", len(data) + 1) + command + data


def milter_steps(content, sender=b"<a@example.org>", recipients=(b"<b@example.com>",), space=True):
    head, _, body = content.partition(b"\r\n\r\n")
    fields = [field.replace(b"\r\n", b"\n").partition(b":") for field in re.split(rb"\r\n(?![ \t])", head)]
    return [
        packet(b"M", sender + b"\0"),
        *(packet(b"R", each + b"\0") for each in recipients),
        *(
            packet(b"L", b"%s\0%s\0" % (name, value if space else value.lstrip()))
            for name, _, value in fields
        ),
        *(packet(b"B", body[start : start + 65535]) for start in range(0, len(body), 65535)),
        packet(b"E"),
    ]


class Milter(Client):
    """The mail server's side. By default it offers every option, as Postfix does."""

    def __init__(self, address, options=0x1FFFFF, version=6):
        super().__init__(address)
        self.socket.sendall(packet(b"O", struct.pack(">III", version, 0x1FF, options)))
        self.version, self.actions, self.options = struct.unpack(">III", self.packet()[1:])

    def packet(self):
        length = self.file.read(4)
        return length and self.file.read(struct.unpack(">I", length)[0])

    def answer(self):
        """The edits, and then the final packet."""
        packets = [self.packet()]
        while packets[-1][:1] in (b"i", b"m"):
            packets.append(self.packet())
        return packets

    def send(self, content, **envelope):
        self.socket.sendall(b"".join(milter_steps(content, **envelope)))
        return self.answer()


def spamd(address, request):
    with connect(address) as connection:
        connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)
        return connection.makefile("rb").read()


def spamd_request(command, content, headers=b""):
    return b"%s SPAMC/1.5\r\n%sContent-length: %d\r\n\r\n%s" % (command, headers, len(content), content)
