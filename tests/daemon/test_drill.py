import json
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.drill.__main__ import PRIVATE_MOUNTS


def test_the_short_drill_loses_no_mail():
    if subprocess.run(" ".join([*PRIVATE_MOUNTS, "true"]), shell=True, capture_output=True).returncode:
        pytest.skip("needs user namespaces, to fill a disk of its own")
    command = [sys.executable, "-m", "benchmarks.drill", "--messages", "2000", "--rounds", "1"]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    report = json.loads(result.stdout)
    assert report["answered_250"] >= 2000
    assert report["duplicates"] > 0  # the hop stored some and then hung up, so a count of zero would be wrong
