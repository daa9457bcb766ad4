"""The shipped scrape config, alert rules and dashboard, against Prometheus itself."""

import http.client
import itertools
import json
import math
import re
import shutil
import subprocess
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode

import psutil
import pytest

from tests.support.daemon import Daemon
from tests.support.mail import ham, spam

ROOT = Path(__file__).parents[2]
PROMETHEUS = ROOT / "config/prometheus"
VARIABLES = {"$instance": ".*", "$__rate_interval": "1m", "$__range": "1m"}
METRIC_NAME = re.compile(r"mailfilter_\w+")

needs_prometheus = pytest.mark.skipif(
    not (shutil.which("prometheus") and shutil.which("promtool")), reason="needs Prometheus"
)


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("monitored"), config="learning.quiet_seconds = 0.2") as daemon:
        daemon.teach(30)
        yield daemon


@pytest.fixture
def query(daemon, tmp_path):
    """Runs PromQL on a Prometheus that has the shipped config, with our port and a quicker pace."""
    shutil.copytree(PROMETHEUS, tmp_path, dirs_exist_ok=True)
    config = tmp_path / "prometheus.yml"
    config.write_text(
        config.read_text().replace("127.0.0.1:10027", daemon.addresses["metrics"]).replace("15s", "500ms")
    )
    command = ["prometheus", f"--config.file={config}", f"--storage.tsdb.path={tmp_path}/data"]
    with psutil.Popen([*command, "--web.listen-address=127.0.0.1:0"], stderr=subprocess.DEVNULL) as server:

        def run(expression):
            with closing(http.client.HTTPConnection(*address, timeout=60)) as connection:
                connection.request("GET", f"/api/v1/query?{urlencode({'query': expression})}")
                response = connection.getresponse()
                assert response.status in (200, 503), response.read()
                series = json.load(response)["data"]["result"] if response.status == 200 else []
            return [value for each in series if not math.isnan(value := float(each["value"][1]))]

        try:
            address = daemon.wait_for(
                lambda: [c.laddr for c in server.net_connections() if c.status == "LISTEN"]
            )[0]
            yield run
        finally:
            server.kill()


def promtool(*arguments, stdin=None):
    result = subprocess.run(
        ["promtool", *arguments], cwd=PROMETHEUS, input=stdin, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr


@needs_prometheus
def test_every_alert_has_a_test_that_passes():
    promtool("test", "rules", "alerts_test.yml")
    alerts = re.findall(r"- alert: (\w+)", (PROMETHEUS / "alerts.yml").read_text())
    assert alerts == re.findall(r"- alertname: (\w+)", (PROMETHEUS / "alerts_test.yml").read_text())


@needs_prometheus
def test_promtool_finds_the_metrics_clean(daemon):
    promtool("check", "metrics", stdin=daemon.get("/metrics")[1])


def test_alerts_use_only_metrics_that_the_daemon_has(daemon):
    used = set(METRIC_NAME.findall((PROMETHEUS / "alerts.yml").read_text()))
    assert used and used <= {sample.name for sample in daemon.samples()}


def test_the_manual_lists_every_metric(daemon):
    served = re.findall(r"# TYPE mailfilter_(\w+)", daemon.get("/metrics")[1])
    assert set(served) == set(re.findall(r"^\| `([a-z_]+)` \|", (ROOT / "docs/metrics.md").read_text(), re.M))


@needs_prometheus
def test_every_dashboard_query_returns_data(daemon, query):
    numbers = itertools.count(900)

    def scraped_twice_while_mail_flowed():
        daemon.deliver(ham(next(numbers)))
        daemon.deliver(spam(next(numbers)))
        return query("changes(mailfilter_score_count[1m]) >= 2")

    daemon.wait_for(scraped_twice_while_mail_flowed)
    panels = json.loads((ROOT / "config/grafana/mailfilter.json").read_text())["panels"]
    expressions = [target["expr"] for panel in panels for target in panel.get("targets", ())]
    for variable, value in VARIABLES.items():
        expressions = [expression.replace(variable, value) for expression in expressions]
    assert expressions
    assert [expression for expression in expressions if not query(expression)] == []
