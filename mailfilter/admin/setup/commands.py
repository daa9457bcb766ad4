"""Running the commands that make a step take effect."""

import shlex
import subprocess

from mailfilter.admin.setup.root import Root
from mailfilter.admin.setup.steps import Command
from mailfilter.api.errors import MailfilterError


def can_run(root: Root) -> bool:
    """Under another root they would act on this machine, and without systemd they would fail."""
    return root.is_this_machine and root.exists("/run/systemd/system")


def run(command: Command) -> None:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise MailfilterError(
            f"`{shlex.join(command)}` failed, so setup stopped there: {done.stderr.strip()}"
        )
