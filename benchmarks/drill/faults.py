"""The things that go wrong. Each returns only once it has seen its effect, and the recovery."""

import errno
import itertools
import os
import signal

from benchmarks.drill.hop import FAULTS, STAGES
from benchmarks.drill.senders import LARGE_EVERY
from tests.support.mail import ham, spam


class Faults:
    def __init__(self, daemon, hop, senders):
        self.daemon, self.hop, self.senders = daemon, hop, senders
        self._lessons = itertools.count(2000)

    def mail_flows(self, messages=10):
        goal = len(self.senders.accepted) + messages
        self.daemon.wait_for(lambda: len(self.senders.accepted) >= goal, "mail to flow")

    def kill_worker(self):
        victim = self.daemon.health()["workers"][0]
        os.kill(victim, signal.SIGKILL)
        self.daemon.wait_for(
            lambda: len(set(self.daemon.health()["workers"]) - {victim}) == 2, "a new worker"
        )

    def kill_learner(self):
        victim = self.daemon.wait_for(lambda: self.daemon.health()["learner"], "the learner")
        os.kill(victim, signal.SIGKILL)
        self.daemon.wait_for(lambda: self.daemon.health()["learner"] not in (None, victim), "a new learner")

    def kill_trainer(self):
        model = self._teach()
        self.daemon.trainer().kill()
        self._await_model_after(model)

    def kill_supervisor(self):
        if survivors := self.daemon.crash():
            raise AssertionError(f"{survivors} outlived the supervisor")
        self.daemon.restart()

    def reload(self):
        if (answer := self.daemon.reload())["event"] != "reloaded":
            raise AssertionError(answer)

    def retrain(self):
        self._await_model_after(self._teach())

    def fill_disk(self):
        """Meanwhile a large message cannot be spooled, a worker must be replaced, and a label arrives."""
        ballast, model = self.daemon.state / "ballast", self._teach()
        with ballast.open("wb", buffering=0) as file:
            try:
                while True:
                    file.write(bytes(1 << 20))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
        self.kill_worker()
        self.senders.allowed = max(self.senders.allowed, len(self.senders.accepted) + 2 * LARGE_EVERY)
        self.mail_flows(LARGE_EVERY + 20)
        ballast.unlink()
        self._teach()
        self._await_model_after(model)

    def break_next_hop(self):
        for stage, fault in itertools.product(STAGES, FAULTS):
            self.hop.armed[stage] = fault
            if stage in ("greeting", "EHLO"):
                self.hop.drop_connections()  # pooled connections are past these stages
            self.daemon.wait_for(lambda: not self.hop.armed, f"the hop to {fault} at {stage}")

    def _teach(self):
        """Returns the model from before the lesson."""
        model, number = self.daemon.health()["model"], next(self._lessons)
        self.daemon.drop("ham", [ham(number)])
        self.daemon.drop("spam", [spam(number)])
        return model

    def _await_model_after(self, model):
        self.daemon.wait_for(lambda: self.daemon.health()["model"] not in (None, model), "a new model", 120)
