import os
import subprocess
import sys

import psutil
import pytest

from mailfilter.api.errors import MailfilterError
from mailfilter.evaluation.parallel import Cores

COUNTS_THREADS_AT_EACH_FORK = """
import os, threading
from mailfilter.cli import terminal
from mailfilter.evaluation.parallel import Cores

os.register_at_fork(before=lambda: print(threading.active_count(), flush=True))
terminal.QUIET_SECONDS = 0
with terminal.progress_bars() as progress:
    for stage in ("First", "Second"):
        Cores(2, progress).map(stage, abs, range(4))
"""


def test_answers_keep_the_order_of_the_jobs():
    assert Cores(3).map("Squaring", lambda number: number**2, range(50)) == [n**2 for n in range(50)]
    assert Cores(3).map("Nothing", abs, []) == []


@pytest.mark.parametrize(
    ("job", "error"), [(lambda n: 1 / n, ZeroDivisionError), (os._exit, MailfilterError)]
)
def test_a_job_that_fails_is_reported_and_no_child_is_left(job, error):
    before = psutil.Process().children()
    with pytest.raises(error):
        Cores(2).map("Failing", job, range(5))
    assert psutil.Process().children() == before


def test_no_thread_runs_at_a_fork_while_progress_bars_show():
    screen, terminal = os.openpty()
    command = [sys.executable, "-c", COUNTS_THREADS_AT_EACH_FORK]
    ran = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"})
    assert ran.stdout.split() == [b"1"] * 4
    assert b"First" in os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
