"""Programs that follow a released manual keep working."""

import json
import subprocess

import pytest

from simulator_client.server import Server
from tests.formats.release import RELEASES

ADDRESS = "127.0.0.1:8000"


def examples(wanted):
    return [
        pytest.param(each["text"], id=f"{release.name}-{each['page']}-{number}")
        for release in RELEASES
        for number, each in enumerate(json.loads((release / "examples.json").read_text()))
        if wanted(each)
    ]


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("manual")) as server:
        yield server.url.removeprefix("http://")


@pytest.mark.parametrize("example", examples(lambda each: each["language"] == "python"))
def test_a_python_example_runs(address, example):
    exec(example.replace(ADDRESS, address), {"__name__": "example"})


@pytest.mark.parametrize("example", examples(lambda each: each["text"].startswith("curl")))
def test_a_curl_example_gives_the_answer_shown(address, example):
    answer = json.loads(subprocess.check_output(["sh", "-ec", example.replace(ADDRESS, address)]))
    shown = json.loads(example.splitlines()[-1].removeprefix("# "))
    assert answer.items() >= (shown | {"decision_id": answer["decision_id"]}).items()
