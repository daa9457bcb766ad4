"""The tests' next hop, made to check each message that it takes and to fail at two more stages."""

import threading
import time
from collections import Counter

from benchmarks.drill.senders import HOP_MARK, numbered
from tests.support import hops

TIME_LIMIT = 1.0
"""What the daemon allows the hop for one step."""
STAGES = ("greeting", "EHLO", "MAIL", "RCPT", "DATA", "content", ".", "stored")
FAULTS = ("stall", "defer", "refuse", "hang up")


class Hop(hops.Hop):
    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = Conversation
        self.intact = Counter()
        self.damaged = 0
        self.armed = {}
        """A fault to commit once, by stage."""
        self._lock = threading.Lock()

    def store(self, message):
        number = int(message.rcpts[0].partition(b"<")[2].partition(b"@")[0])
        sent = numbered(number)
        added = message.content.removesuffix(sent)
        with self._lock:
            if added and not hops.without_verdict(added):
                self.intact[number] += 1
            else:
                self.damaged += 1


class Conversation(hops.Conversation):
    def choose(self, step, usual):
        fault = self.server.armed.pop(step.decode().split()[0], None)
        if fault == "hang up":
            raise EOFError
        if fault == "stall":
            time.sleep(2 * TIME_LIMIT)
        return {"defer": f"451 {HOP_MARK}", "refuse": f"550 {HOP_MARK}"}.get(fault, usual)

    def read_content(self):
        self.rfile.peek()
        if refusal := self.choose(b"content", None):
            self.say(refusal)
            raise EOFError
        return super().read_content()

    def take(self, message):
        reply = self.choose(b".", None)
        if reply is None:
            self.server.store(message)
        self.say(reply or self.choose(b"stored", "250 stored"))
