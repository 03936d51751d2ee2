"""The metrics and the alert rules, checked by Prometheus itself."""

import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
import yaml

from benchmarks.servers import wait_for
from simulator_client.server import Server, free_port
from tests.support.clients import patient_client

DEPLOY = Path(__file__).parent.parent / "deploy"
RULES = yaml.safe_load((DEPLOY / "alerts.yml").read_text())["groups"][0]["rules"]
ADMIN_KEY, READ_KEY = "admin-key-for-tests", "read-key-for-tests"

BUCKET = 'guardband_request_seconds_bucket{route="%s",le="%s"}'
# Each counter's rise in 15 seconds.
HEALTHY = {
    'guardband_decisions_total{outcome="admit"}': 1_000,
    'guardband_feedback_total{status="applied"}': 1_000,
    'guardband_feedback_total{status="expired"}': 20,
    'guardband_refused_total{status="404"}': 10,
    'guardband_refused_total{status="503"}': 0,
    "guardband_degraded_total{}": 0,
    "guardband_store_losses_total{}": 0,
    'guardband_store_checks_total{result="ok"}': 3,
    "guardband_conflicts_total{}": 100,
    "guardband_batch_size_sum{}": 1_000,
    'guardband_history_writes_total{result="ok"}': 3,
    BUCKET % ("/admit", "0.025"): 1_000,
    BUCKET % ("/admit", "0.1"): 1_000,
    BUCKET % ("/admit", "+Inf"): 1_000,
    BUCKET % ("/admit/batch", "0.025"): 0,
    BUCKET % ("/admit/batch", "0.1"): 100,
    BUCKET % ("/admit/batch", "+Inf"): 100,
}
TROUBLE = {
    "GuardbandDown": {},
    "GuardbandDegraded": {"guardband_degraded_total{}": 5},
    "GuardbandDataLost": {"guardband_store_losses_total{}": 1},
    "GuardbandStoreUnwritable": {'guardband_store_checks_total{result="ok"}': 0},
    "GuardbandFailing": {'guardband_refused_total{status="503"}': 5},
    "GuardbandSlow": {BUCKET % ("/admit", "0.025"): 950},
    "GuardbandBadRequests": {'guardband_refused_total{status="404"}': 100},
    "GuardbandFeedbackExpiring": {'guardband_feedback_total{status="expired"}': 200},
    "GuardbandContention": {"guardband_conflicts_total{}": 700},
    "GuardbandHistoryStalled": {'guardband_history_writes_total{result="ok"}': 0},
}


def promtool(*arguments):
    result = subprocess.run(["promtool", *map(str, arguments)], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("alert", [None, *(rule["alert"] for rule in RULES)])
def test_each_kind_of_trouble_fires_its_own_alert_and_no_other(tmp_path, alert):
    rises = HEALTHY | (TROUBLE[alert] if alert else {})
    values = {series: f"0+{rise}x100" for series, rise in rises.items()}
    values["up{}"] = f"{int(alert != 'GuardbandDown')}+0x100"
    case = {
        "interval": "15s",
        "input_series": [
            {"series": series.replace("{", '{job="guardband",instance="a",'), "values": each}
            for series, each in values.items()
        ],
        "promql_expr_test": [
            {
                "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                "eval_time": "20m",
                "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] * bool(alert),
            }
        ],
    }
    cases = tmp_path / "cases.yml"
    cases.write_text(yaml.dump({"rule_files": [str(DEPLOY / "alerts.yml")], "tests": [case]}))

    promtool("test", "rules", cases)


@contextmanager
def prometheus(folder, server):
    """Runs the shipped configuration, aimed at `server` and sped up. Gives a way to query it."""
    shutil.copytree(DEPLOY, folder)
    (folder / "read-key").write_text(READ_KEY)
    config = folder / "prometheus.yml"
    aimed = config.read_text().replace("127.0.0.1:8000", server.url.removeprefix("http://"))
    config.write_text(aimed.replace("15s", "500ms"))
    promtool("check", "config", config)
    address = f"127.0.0.1:{free_port()}"
    command = ["prometheus", f"--config.file={config}", f"--web.listen-address={address}"]
    command += [f"--storage.tsdb.path={folder / 'data'}", "--log.level=error"]

    def query(expression):
        try:
            response = httpx.get(f"http://{address}/api/v1/query", params={"query": expression})
        except httpx.TransportError:
            return []
        found = response.json()["data"]["result"] if response.is_success else []
        return [float(each["value"][1]) for each in found]

    with subprocess.Popen(command) as process:
        try:
            yield query
        finally:
            process.kill()


def test_prometheus_sees_exact_totals_of_two_workers_and_notices_a_lost_store(tmp_path, own_redis):
    keys = {"GUARDBAND_ADMIN_KEYS": ADMIN_KEY, "GUARDBAND_READ_KEYS": READ_KEY}
    server = Server(tmp_path, ["--workers", "2", "--redis-url", own_redis.url], keys)
    with (
        server,
        prometheus(tmp_path / "prometheus", server) as query,
        patient_client(server, api_key=ADMIN_KEY) as client,
    ):
        client.put_cell("private-cell", capacity=2, algorithm="complete-sharing")
        client.put_network("private-network", channels=[1])
        client.feedback("private-network", "private-device", channel=1, ack=True)
        wait_for(lambda: query("up") == [1])
        client.http.headers["Connection"] = "close"  # so that both workers get some
        answers = [
            client.http.post("/admit", json={"cell_id": "private-cell", "busy": call % 3})
            for call in range(90)
        ]
        assert all(answer.is_success for answer in answers)
        client.admit_batch([{"cell_id": "private-unknown", "busy": 0}], check=False)

        wait_for(lambda: query('guardband_refused_total{status="404"}') == [1])
        assert query('guardband_decisions_total{outcome="admit"}') == [60]
        assert query('guardband_decisions_total{outcome="reject"}') == [30]
        assert query('guardband_request_seconds_count{route="/admit"}') == [90]
        for rule in RULES:
            for selector in re.findall(r"guardband_\w+(?:\{.*?\})?", rule["expr"]):
                assert query(selector), f"{rule['alert']} watches nothing in {selector}"
        assert "private" not in client.http.get("/metrics").text

        own_redis.admin.flushall()
        wait_for(lambda: query('ALERTS{alertname="GuardbandDataLost",alertstate="firing"}'))
        client.put_cell("private-cell", capacity=2)
        for _ in range(20):  # so that both workers know it
            client.admit("private-cell", 0)
        own_redis.kill()

        def alerted():
            client.http.post("/admit", json={"cell_id": "private-cell", "busy": 0})
            return query('ALERTS{alertname="GuardbandDegraded"}')

        wait_for(alerted)
