"""The numbered messages, and senders that retry them as a mail server would."""

import itertools
import smtplib
import threading
import time
from collections import Counter

from tests.support.mail import ham, spam

HOP_MARK = "says-the-drill-hop"
LARGE_EVERY = 199
PER_CONNECTION = 20
TEMPLATES = [make(number) for number in range(1000, 1200) for make in (ham, spam)]


def numbered(number):
    """Some are large enough to be spooled; all have 8-bit text and lines that need dot-stuffing."""
    padding = b"0123456789abcdef" * 60 + b"\r\n"
    lines = 2000 if number % LARGE_EVERY == 0 else number % 7
    tail = f".\r\n..caf\xe9 {number}\r\n".encode() + padding * lines
    return b"X-Drill: %d\r\n" % number + TEMPLATES[number % len(TEMPLATES)] + tail


class Senders:
    """Threads that send until `finish`. From message number `allowed` on they only trickle."""

    def __init__(self, daemon, count):
        self.accepted = set()
        self.our_refusals = []
        self.setbacks = Counter()
        self.allowed = 0
        self._daemon = daemon
        self._count = count
        self._numbers = itertools.count()

    def start(self):
        self._finishing = False
        self._threads = [threading.Thread(target=self._run, daemon=True) for _ in range(self._count)]
        for thread in self._threads:
            thread.start()

    def finish(self):
        self._finishing = True
        self._daemon.wait_for(lambda: not any(each.is_alive() for each in self._threads), "the last messages")

    def _run(self):
        client = None
        while not self._finishing:
            number = next(self._numbers)
            while number not in self.accepted:
                client = self._attempt(client, number)
            if number % PER_CONNECTION == 0:
                client.close()
                client = None
            if number >= self.allowed:
                time.sleep(0.05)
        if client:
            client.close()

    def _attempt(self, client, number):
        """Returns the connection if it can be used again."""
        try:
            client = client or self._daemon.connect()
            client.sendmail("sender@example.net", [f"{number}@example.org"], numbered(number))
        except smtplib.SMTPRecipientsRefused as error:
            self._refused(*next(iter(error.recipients.values())))
        except smtplib.SMTPResponseException as error:
            self._refused(error.smtp_code, error.smtp_error)
        except OSError:
            self.setbacks["no reply"] += 1
        else:
            self.accepted.add(number)
            return client
        if client:
            client.close()
        time.sleep(0.05)
        return None

    def _refused(self, code, text):
        """The hop's own 5xx is rightly passed back. That message too is sent again, to account for all."""
        if code >= 500 and HOP_MARK not in str(text):
            self.our_refusals.append(f"{code} {text}")
        self.setbacks["4xx" if code < 500 else "5xx"] += 1
