import sys

import pytest
import typer
from typer.testing import CliRunner

from app.server.cli import commands
from tests.support.chirpstack import PLUGIN
from tests.test_manual import ROOT

MQTT = "chirpstack --network n --mqtt mqtt://user:hunter2@127.0.0.1"
WEBHOOK = "things-stack --network n --webhook"


@pytest.fixture(autouse=True)
def keep_this_process_logging_as_it_is(monkeypatch):
    monkeypatch.setattr("app.server.logs.configure", lambda: None)


def run(options):
    return CliRunner().invoke(commands, ["bridge", *options.split()], env={"COLUMNS": "200"})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("chirpstack", "name the network"),
        ("chirpstack --network n", "one of --mqtt and --webhook"),
        (f"{MQTT} --webhook 9", "one of --mqtt and --webhook"),
        (f"{MQTT}:port", "mqtt://HOST:PORT"),
        (f"{MQTT} --topic a/#/b", "whole levels"),
        (f"{MQTT} --url 127.0.0.1:8000", "http://HOST:PORT"),
        (f"{MQTT} --apply", "--server"),
        (f"{MQTT} --apply --server http://127.0.0.1:9", "--server-key"),
        (f"{MQTT} --api-key hunter2é", "ASCII"),
        (f"{WEBHOOK} 9", "16 or more"),
        (f"{WEBHOOK} 9 --webhook-secret hunter2", "16 or more"),
        (f"{WEBHOOK} everywhere", "HOST:PORT"),
    ],
)
def test_a_bad_option_is_named_but_not_quoted(options, cause):
    result = run(options)
    assert result.exit_code == 2
    assert cause in result.output
    assert "hunter2" not in result.output


@pytest.mark.parametrize(
    ("missing", "package"), [("paho.mqtt.client", "paho-mqtt"), ("grpc", "chirpstack-api")]
)
def test_a_missing_extra_is_named(monkeypatch, missing, package):
    monkeypatch.setitem(sys.modules, missing, None)
    for module in ["integrations.bridge.mqtt", "integrations.chirpstack.server"]:
        monkeypatch.delitem(sys.modules, module, raising=False)
    result = run(f"{MQTT} --apply --server http://127.0.0.1:9 --server-key k")
    assert f"the extra `chirpstack`: pip install {package}" in result.output


def test_the_plugin_is_printed():
    assert run("plugin").output == PLUGIN


def test_every_option_is_documented():
    manual = (ROOT / "docs" / "bridges.md").read_text()
    for option in typer.main.get_command(commands).commands["bridge"].commands["chirpstack"].params:
        assert f"`{option.opts[0]}`" in manual
