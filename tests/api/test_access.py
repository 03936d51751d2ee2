import json

import httpx
import pytest

from simulator_client.server import Server

KEYS = {role: f"{role}-key-0123456789" for role in ("admin", "controller", "read")}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    settings = {f"GUARDBAND_{role.upper()}_KEYS": f"{key}, old-{key}" for role, key in KEYS.items()}
    with Server(folder, ["--decision-log", str(folder / "audit.jsonl")], settings) as server:
        ask(server, KEYS["admin"], "PUT", "/cells/a", json={"capacity": 5})
        yield server


def ask(server, key, method, route, **options):
    headers = {"Host": "guardband.example"} | ({"Authorization": f"Bearer {key}"} if key else {})
    return httpx.request(method, server.url + route, headers=headers, **options)


@pytest.mark.parametrize(
    ("key", "statuses"),
    [
        (KEYS["admin"], [200, 200, 200, 200, 404]),
        (f"old-{KEYS['controller']}", [200, 200, 200, 403, 403]),
        (KEYS["read"], [200, 200, 403, 403, 403]),
        (KEYS["admin"][:-1], [401] * 5),
        (None, [401] * 5),
    ],
)
def test_each_role_may_do_its_own_work_only(server, key, statuses):
    responses = [
        ask(server, key, "GET", "/cells/a"),
        ask(server, key, "GET", "/metrics"),
        ask(server, key, "POST", "/admit", json={"cell_id": "a", "busy": 1}),
        ask(server, key, "PATCH", "/cells/a", json={"capacity": 5}),
        ask(server, key, "DELETE", "/cells/b"),
    ]
    assert [each.status_code for each in responses] == statuses
    assert not any(
        "0123456" in text
        for text in [server.log.read_text(), *(r.text for r in responses if r.is_error)]
    )


@pytest.mark.parametrize("route", ["/healthz", "/readyz", "/openapi.json"])
def test_probes_need_no_key(server, route):
    assert ask(server, None, "GET", route).status_code == 200


def test_the_decision_log_has_a_line_for_each_answer(server):
    body = '{"cell_id":"a",\r\n"busy":2,"request_id":"x\\ny"}'
    answer = ask(server, KEYS["controller"], "POST", "/admit", content=body).json()
    line = json.loads(server.log.with_name("audit.jsonl").read_text().splitlines()[-1])
    assert (line["route"], line["request"], line["answer"]) == ("/admit", json.loads(body), answer)


def test_the_log_is_json_and_names_the_store(server):
    lines = [json.loads(line) for line in server.log.read_text().splitlines()]
    assert lines[0]["store"] == f"embedded, {server.log.resolve().with_name('store.sqlite')}"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:81", "Origin": "http://localhost:81"}, 200),
        ({"Host": "[::1]:81"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "127.0.0.1.rebound.example"}, 403),
        ({"Origin": "https://page.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:81", "Origin": "http://localhost:82"}, 403),
    ],
)
def test_without_keys_a_web_page_cannot_drive_the_service(client, headers, status):
    response = client.http.post("/admit/batch", json={"requests": []}, headers=headers)
    assert response.status_code == status


def test_refused_decisions_are_logged_with_their_cause_but_not_each_of_a_flood(server):
    flood = {"requests": [{"cell_id": f"lost-{n}", "busy": 1} for n in range(500)]}
    ask(server, KEYS["controller"], "POST", "/admit/batch", json=flood)
    ask(server, KEYS["controller"], "POST", "/admit/batch", json={"requests": [{"busy": 1}]})
    ask(server, None, "POST", "/feedback", json={})
    lines = [json.loads(line) for line in server.log.read_text().splitlines()]
    refused = [line for line in lines if line["event"] == "a request was refused"]
    in_batches = [each for each in refused if each["route"] == "/admit/batch"]
    assert [(each["status"], each["cause"], each["left_out_before"]) for each in in_batches] == [
        *((404, f"cell_id: no cell 'lost-{n}'", 0) for n in range(3)),
        (422, "cell_id: Field required", 497),
    ]
    assert any(each["status"] == 401 for each in refused)
