import os
import re
import signal
import subprocess
import sys
import urllib.request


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


def test_with_web_the_demo_ends_in_the_console_until_it_is_interrupted(tmp_path):
    command = [sys.executable, "-m", "mailfilter", "demo", "--web"]
    env = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as demo:
        try:
            link = next(line.split()[-1] for line in demo.stdout if "Ann's page" in line)
            page = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(link).read()
        finally:
            demo.send_signal(signal.SIGTERM)
            demo.communicate()
    assert b'value="release"' in page and not os.listdir(tmp_path)
