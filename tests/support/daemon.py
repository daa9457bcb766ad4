"""A real `mailfilter serve` for tests. `PrivateDaemon` has the rest of its methods.

with Daemon(tmp_path, "--spamd", ANY_PORT, config="[policy]\\nshadow = true") as daemon:
    daemon.teach()
    delivered = daemon.deliver(spam(1))
"""

import signal
import subprocess
import time
from types import SimpleNamespace

import psutil
from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families

from mailfilter.cli import mailfilter
from mailfilter.demo.private import ANY_PORT, PrivateDaemon
from mailfilter.disk import make_folder, replacing
from mailfilter.scoring import storage
from mailfilter.scoring.published import model_file
from tests.support.mail import ham, spam

__all__ = ["ANY_PORT", "Daemon", "running"]


def running(process):
    """Whether a psutil process is alive. An orphan that nobody has reaped is not."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Daemon(PrivateDaemon):
    @property
    def listeners(self):
        """Each listener's host and port, as a `Filter` has them: `listeners.smtp`, `listeners.milter`."""
        return SimpleNamespace(**{name: (each.host, each.port) for name, each in self.addresses.items()})

    def run(self, *arguments, stdin=None):
        """Run another command on the daemon's config and state."""
        return subprocess.run(
            self.command(*map(str, arguments)), input=stdin, capture_output=True, timeout=120
        )

    def ask(self, *arguments, stdin=None):
        """The output of a command that must succeed. It runs in this process, which is much quicker."""
        line = self.command(*map(str, arguments))
        result = CliRunner().invoke(
            mailfilter, line[line.index("mailfilter") + 1 :], stdin, catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return result.stdout

    def family(self):
        supervisor = psutil.Process(self.process.pid)
        return [supervisor, *filter(running, supervisor.children(recursive=True))]

    def trainer(self):
        """Wait for a training to begin, and return its process."""
        return psutil.Process(self.wait_for(lambda: self.health()["trainer"], "a trainer"))

    def crash(self):
        """`kill -9` the supervisor, and return the processes that outlive it."""
        family = self.family()
        self.process.kill()
        self.process.wait()
        deadline = time.monotonic() + 10
        while any(map(running, family)) and time.monotonic() < deadline:
            time.sleep(0.01)
        return list(filter(running, family))

    def restart(self):
        """Start again on the same ports, once the daemon has ended."""
        for name, address in self.addresses.items():
            self.flags += ["--listen" if name == "smtp" else f"--{name}", address]
        self.start()

    def install(self, model):
        """Publish a trained model as the learner would. A running daemon takes it up by itself."""
        make_folder(model_file(self.state).parent)
        with replacing(model_file(self.state)) as file:
            file.write(storage.dumps(model))
        return self

    def teach(self, count=60):
        """Fill the watched folders, and wait until every worker has a new model."""
        before = self.health()["model"]
        self.drop("ham", map(ham, range(count)))
        self.drop("spam", map(spam, range(count)))
        self.wait_for(lambda: self.health()["model"] not in (None, before), "a new model")

    def reload(self):
        """Send SIGHUP and return the log's answer: `reloaded` or `reload refused`."""
        before = {event: len(self.events(event)) for event in ("reloaded", "reload refused")}
        self.process.send_signal(signal.SIGHUP)
        return self.wait_for(
            lambda: [entry for event, count in before.items() for entry in self.events(event)[count:]],
            "a reload",
        )[0]

    def samples(self):
        families = text_string_to_metric_families(self.get("/metrics")[1])
        return [sample for family in families for sample in family.samples]

    def metric(self, name, /, **labels):
        """The sum of the series of `mailfilter_<name>` that have these labels. There must be some."""
        name = f"mailfilter_{name}"
        values = [s.value for s in self.samples() if s.name == name and labels.items() <= s.labels.items()]
        assert values, f"no series {name} {labels}"
        return sum(values)
