import os
import re
import subprocess
import sys


def test_the_demo_judges_new_mail_corrects_a_miss_and_leaves_nothing_behind(tmp_path):
    (tmp_path / "broken.toml").write_text("[")
    env = os.environ | {
        name: str(tmp_path) for name in ("HOME", "XDG_STATE_HOME", "TMPDIR", "MAILFILTER_STATE")
    }
    env["MAILFILTER_CONFIG"] = str(tmp_path / "broken.toml")
    command = [sys.executable, "-m", "mailfilter", "demo"]
    result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    verdicts = re.findall(r"^ +(\w+) +\d\.\d{3} ", result.stdout, re.M)
    assert verdicts == ["ham", "ham", "spam", "spam", "ham", "spam"]
    assert "X-Spam-Flag: YES" in result.stdout
    assert os.listdir(tmp_path) == ["broken.toml"]
