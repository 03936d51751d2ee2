"""What a user installs is whole, and the deployment files keep their promises."""

import os
import re
import subprocess
import sys
import tomllib
import zipfile
from importlib import metadata
from itertools import chain
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

from benchmarks.servers import wait_for
from simulator_client.server import Server
from tests.support.clients import patient_client

ROOT = Path(__file__).parents[1]


def test_the_wheel_compiles_what_it_needs_and_serves(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    settings = {"PYTHONPATH": str(tmp_path / "site"), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for package in ["migrations", "guardband_client"]:
        where = [sys.executable, "-P", "-c", f"import {package}; print({package}.__file__)"]
        assert str(tmp_path) in subprocess.check_output(where, env=os.environ | settings, text=True)

    with Server(tmp_path, settings=settings) as server, patient_client(server) as client:
        client.put_cell("a", capacity=20)
        client.put_network("n", channels=[1])
        assert client.admit("a", 1).admit
        assert client.choose_channel("n", "d").channel == 1
        assert wait_for(lambda: client.get("overview", "cells"))[0]["id"] == "a"
        assert client.http.get("/").is_success
    assert "compiling the learners" in server.log.read_text()


def test_the_client_is_a_distribution_that_needs_only_httpx(tmp_path, client, name):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT / "client", check=True, capture_output=True)
    site = tmp_path / "site"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)
    assert (site / "guardband_client" / "py.typed").exists()
    [built] = metadata.distributions(path=[str(site)])
    assert [Requirement(each).name for each in built.requires] == ["httpx"]

    for file in {file for each in with_dependencies("httpx") for file in each.files}:
        if file.parts[0] != ".." and file.locate().exists():
            (site / file).parent.mkdir(parents=True, exist_ok=True)
            (site / file).write_bytes(file.read_binary())
    assert sum(file.stat().st_size for file in site.rglob("*")) < 15e6
    client.put_cell(name, capacity=20)
    call = f"import guardband_client as g; assert g.Client({client.url!r}).admit({name!r}, 1).admit"
    subprocess.run([sys.executable, "-S", "-E", "-c", call], cwd=site, check=True)


def with_dependencies(name):
    yield (distribution := metadata.distribution(name))
    for needed in map(Requirement, distribution.requires or []):
        if not needed.marker or needed.marker.evaluate():
            yield from with_dependencies(needed.name)


def test_the_image_is_built_from_all_that_the_wheel_holds():
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    for package in build["targets"]["wheel"]["packages"]:
        folder = package.split("/")[0]
        assert f"COPY {folder} " in (ROOT / "Dockerfile").read_text()
        assert f"!{folder}" in (ROOT / ".dockerignore").read_text().split()


@pytest.mark.parametrize("lock", ["requirements.txt", "requirements-dev.txt"])
def test_the_lock_satisfies_the_declared_dependencies(lock):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"].values() if "dev" in lock else []
    locked = dict(re.findall(r"^(\S+)==(\S+)", (ROOT / lock).read_text(), re.MULTILINE))
    for wanted in map(Requirement, chain(project["dependencies"], *extras)):
        assert locked[wanted.name.lower().replace("_", "-")] in wanted.specifier


def test_compose_has_no_default_secret_and_publishes_only_the_service():
    text = (ROOT / "docker-compose.yml").read_text()
    services = yaml.safe_load(text)["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["guardband"]
    assert set(re.findall(r"\$\{\w+(?:PASSWORD|_KEY)\b(..)", text)) == {":?"}
    redis = " ".join(services["redis"]["command"])
    assert "--appendonly yes" in redis
    assert "--maxmemory-policy noeviction" in redis
