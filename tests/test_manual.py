"""The manual's examples run, and its links and tables of options hold."""

import json
import re
import subprocess
from pathlib import Path

import pytest
import typer

from app.server.cli import commands
from simulator_client.server import Server

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ADDRESS = "127.0.0.1:8000"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("manual")) as server:
        yield server.url.removeprefix("http://")


@pytest.mark.parametrize(
    "example",
    [
        pytest.param(example, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, example in enumerate(blocks(page, "python"), 1)
    ],
)
def test_a_python_example_runs(address, example):
    exec(example.replace(ADDRESS, address), {"__name__": "example"})


def test_the_readmes_curl_examples_give_the_answers_shown(address):
    examples = [each for each in blocks(PAGES[0], "sh") if "curl" in each]
    assert len(examples) == 2
    for example in examples:
        script = example.replace(ADDRESS, address)
        output = subprocess.run(["sh", "-ec", script], capture_output=True, text=True, check=True)
        shown = json.loads(example.splitlines()[-1].removeprefix("# "))
        answer = json.loads(output.stdout)
        assert answer == shown | {"decision_id": answer["decision_id"]}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_every_option_of_the_service_is_documented_with_its_default():
    rows = (ROOT / "docs" / "operations.md").read_text().splitlines()
    for option in typer.main.get_command(commands).commands["serve"].params:
        [row] = [
            each for each in rows if each.startswith("| `--") and f"`{option.opts[0]}`" in each
        ]
        assert str(option.default or "none") in row.split("|")[2]
        assert option.envvar == f"GUARDBAND_{option.name.upper()}"


def test_every_metric_and_alert_is_documented(client):
    page = (ROOT / "docs" / "dashboard.md").read_text()
    metrics = re.findall(r"^# TYPE (guardband_\w+)", client.http.get("/metrics").text, re.MULTILINE)
    alerts = re.findall(r"alert: (\w+)", (ROOT / "deploy" / "alerts.yml").read_text())
    assert metrics and alerts
    assert [name for name in metrics + alerts if f"| `{name}" not in page] == []
