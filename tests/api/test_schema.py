import re
import subprocess
import sys
from pathlib import Path

import httpx
from uv import find_uv_bin

from benchmarks.servers import wait_for
from simulator_client.server import Server


def test_generated_requests_get_no_5xx_and_answers_that_match_the_schema(tmp_path):
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    options = ["--checks", checks, "--seed", "1", "--max-examples", "15", "--no-color"]
    options += ["--phases", "fuzzing,stateful", "--suppress-health-check", "all"]
    with Server(tmp_path) as server:
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{server.url}/openapi.json",
        ]
        run = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-5_000:]
    assert "Traceback" not in server.log.read_text()


def operations(url):
    paths = httpx.get(f"{url}/openapi.json").json()["paths"]
    return [(method, path, each) for path in paths for method, each in paths[path].items()]


def example(http, method, path, operation, **query):
    """The request that /docs fills in."""
    given = [each for each in operation.get("parameters", ()) if each["required"]]
    values = {each["name"]: each["example"] for each in given}
    query |= {each["name"]: each["example"] for each in given if each["in"] == "query"}
    body = operation.get("requestBody") and operation["requestBody"]["content"]
    json = body and body["application/json"]["example"]
    return http.request(method, path.format(**values), params=query, json=json)


def test_every_example_works_and_no_route_ignores_a_query_parameter(tmp_path):
    order = ["put", "patch", "post", "get", "delete"]
    with Server(tmp_path) as server, httpx.Client(base_url=server.url, timeout=30) as http:
        # Things are made outermost first, and deleted innermost first.
        for each in sorted(
            operations(server.url),
            key=lambda each: (order.index(each[0]), len(each[1]) * (-1) ** (each[0] == "delete")),
        ):
            refused = example(http, *each, dry_run="true")
            assert refused.status_code == 422, each[:2]
            assert refused.json()["detail"].startswith("dry_run: unknown query parameter")
            if "/history" in each[1]:  # which is written in the background
                wait_for(lambda each=each: example(http, *each).is_success)
            if each[1].endswith("/planning"):  # which needs traffic to plan from
                calls = [{"cell_id": "mast", "busy": 12 - n % 3, "at": 9.0 * n} for n in range(200)]
                http.post("/admit/batch", json={"requests": calls})
            response = example(http, *each)
            assert response.is_success and '"error"' not in response.text, (each[:2], response.text)


def test_a_parameter_given_twice_is_refused(client, name):
    response = client.http.put(f"/cells/{name}?reset=false&reset=true", json={"capacity": 2})
    assert response.json() == {"detail": "reset: given more than once"}


def test_a_generated_client_covers_every_route(tmp_path, embedded_server):
    # Its requirements conflict with ours, so it gets an environment of its own.
    generator = [find_uv_bin(), "tool", "run", "--quiet", "openapi-python-client==0.29.1"]
    (tmp_path / "settings.yml").write_text("post_hooks: []")
    options = ["--url", f"{embedded_server.url}/openapi.json", "--config", "settings.yml"]
    command = [*generator, "generate", *options, "--output-path", "made", "--fail-on-warning"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    modules = "".join(each.read_text() for each in tmp_path.glob("made/*/api/*/*.py"))
    covered = re.findall(r'"method": "(\w+)",\s+"url": "(.*?)"', modules)
    assert sorted(covered) == sorted(each[:2] for each in operations(embedded_server.url))
