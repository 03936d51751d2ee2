"""Bad input gets a 4xx that names the field and the cause, and changes nothing."""

import json
import re

import pytest

from app.contract import limits

CALL = '"cell_id":"bad-input","busy":1'
DEVICE = '"network_id":"bad-input","device_id":"d"'
OUTCOME = f'{DEVICE},"channel":1'

DECISIONS = [
    ("/admit", f'{CALL},"at":NaN', 422, "at: Input should be a finite number"),
    ("/admit", f'{CALL},"at":1799062387746', 422, "at: should be Unix seconds"),
    ("/admit", f'{CALL},"feedback":{{"cost":1e999,"sojourn":1}}', 422, "feedback.cost: .*finite"),
    ("/admit", f'{CALL},"feedback":{{"cost":1,"sojourn":-1}}', 422, "feedback.sojourn: .*or equal"),
    ("/admit", f'{CALL},"feedback":{{"cost":1}}', 422, "feedback.sojourn: Field required"),
    (
        "/admit",
        f'{CALL},"call_type":"handoff","feedback":{{"cost":1,"sojourn":1}}',
        422,
        "new calls",
    ),
    ("/admit", f'{CALL},"calltype":"new"', 422, "calltype: unknown field"),
    ("/admit", f'{CALL},"call_type":"video"', 422, "call_type: no class 'video'"),
    ("/admit", f'{CALL},"taken":true', 422, "taken: .*'admit' or 'reject'"),
    ("/admit", f'{CALL},"busy_by_class":{{"new":2}}', 422, "busy_by_class: adds up to 2"),
    ("/admit", f'{CALL},"busy_by_class":{{"old":1}}', 422, "busy_by_class: no class 'old'"),
    ("/admit", '"cell_id":"bad-input","busy":-1', 422, "busy: .*or equal to 0"),
    ("/admit", '"cell_id":"bad-input","busy":' + "9" * 40, 422, "busy: .*less than"),
    ("/admit", '"cell_id":"bad-input","busy":"1"', 422, "busy: .*integer"),
    ("/admit", '"cell_id":"bad-input","busy":true', 422, "busy: .*integer"),
    ("/admit", '"cell_id":"nobody","busy":1', 404, "cell_id: no cell 'nobody'"),
    ("/admit", f'"cell_id":"{"x" * 129}","busy":1', 422, "cell_id: .*at most 128"),
    ("/choose-channel", '"network_id":"nobody","device_id":"d"', 404, "network_id: no network"),
    ("/choose-channel", f'{DEVICE},"allowed":[]', 422, "allowed: .*at least 1"),
    ("/choose-channel", f'{DEVICE},"allowed":[1,9]', 422, "allowed: .*no channel 9"),
    ("/choose-channel", f'{DEVICE},"allowed":["1"]', 422, "no channel '1'; it has 1"),
    ("/choose-channel", f'{DEVICE},"allowed":[1.5]', 422, "allowed.0: .*integer, or .*string"),
    ("/choose-channel", f'{DEVICE},"asn":1', 422, "asn, offsets: give both"),
    ("/choose-channel", f'{DEVICE},"asn":1,"offsets":[0]', 422, "offsets: .*none is on a channel"),
    ("/choose-channel", f'{DEVICE},"slot":1', 422, "slot: .*takes none"),
    ("/choose-channel", f'{DEVICE},"feedback":{{"ack":true}}', 422, "decision_id, channel or both"),
    ("/choose-channel", f'{DEVICE},"feedback":{{}}', 422, "decision_id, channel or both"),
    ("/choose-channel", f'{DEVICE},"feedback_only":true', 422, "feedback_only: unknown field"),
    ("/feedback", f'{DEVICE},"channel":9,"ack":true', 422, "channel: .*no channel 9"),
    ("/feedback", OUTCOME, 422, "either ack, or both plays and acks"),
    ("/feedback", f'{OUTCOME},"ack":true,"plays":2,"acks":1', 422, "either ack, or both"),
    ("/feedback", f'{OUTCOME},"ack":1', 422, "ack: .*boolean"),
    ("/feedback", f'{OUTCOME},"plays":2,"acks":3', 422, "acks: 3 is more than the 2 plays"),
    ("/feedback", f'{OUTCOME},"free":true', 422, "free: .*isn't a multi-player learner"),
]

CONFIGURATIONS = [
    ("/cells", '{"capacity":0}', "capacity: "),
    ("/cells", '{"capacity":NaN}', "capacity: "),
    ("/cells", f'{{"capacity":{limits.CAPACITY + 1}}}', "capacity: "),
    ("/cells", '{"capacity":5,"capactiy":null}', "capactiy: unknown field"),
    ("/cells", '{"capacity":5,"algorithm":"best"}', "algorithm: .*'fitted'"),
    ("/cells", '{"capacity":5,"algorithm":"imaq","params":{"alhpa":1}}', "params.alhpa: unknown"),
    ("/cells", '{"capacity":5,"classes":{"new":{"weight":1e999}}}', "classes.new.weight: .*finite"),
    (
        "/cells",
        json.dumps({"capacity": 5, "classes": {n: {"weight": 1} for n in range(17)}}),
        "classes: .*16",
    ),
    ("/networks", '{"channels":[]}', "channels: .*at least 1"),
    ("/networks", '{"channels":[1,2,1]}', "channels: duplicate channel 1"),
    ("/networks", '{"channels":[[1],{}]}', "channels.0: "),
    ("/networks", json.dumps({"channels": list(range(1_025))}), "channels: .*at most 1024"),
    ("/networks", '{"channels":[1,2],"costs":[1]}', "costs: 1 given for 2"),
]


@pytest.fixture(scope="module")
def state(client):
    client.put_cell("bad-input", capacity=20)
    client.put_network("bad-input", channels=[1, 2])
    return lambda: (client.get("cells", "bad-input"), client.get("networks", "bad-input"))


@pytest.fixture(autouse=True)
def nothing_changes(state):
    before = state()
    yield
    assert state() == before


@pytest.mark.parametrize(
    ("route", "fields", "status", "detail"), DECISIONS, ids=lambda v: str(v)[-40:]
)
def test_a_bad_decision_request_alone_and_in_a_batch(client, route, fields, status, detail):
    alone = client.http.post(route, content=f"{{{fields}}}")
    batch = client.http.post(f"{route}/batch", content=f'{{"requests":[{{{fields}}}]}}')
    assert alone.status_code == status
    assert re.search(detail, alone.json()["detail"])
    assert batch.json() == {"results": [{"error": {"status": status} | alone.json()}]}


@pytest.mark.parametrize("method", ["PUT", "PATCH"])
@pytest.mark.parametrize(("route", "body", "detail"), CONFIGURATIONS, ids=lambda v: v[:40])
def test_a_bad_configuration(client, method, route, body, detail):
    response = client.http.request(method, f"{route}/bad-input?reset=true", content=body)
    assert response.status_code == 422
    assert re.search(detail, response.json()["detail"])


ROUTES = [("POST", "/admit"), ("POST", "/feedback/batch"), ("PUT", "/networks/bad-input")]


@pytest.mark.parametrize(("method", "route"), ROUTES)
@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b"null", b"\xff\xfe", b'{"channels":["\\ud800"]}', b"[" * 100_000],
    ids=lambda body: repr(body[:20]),
)
def test_a_body_that_is_not_a_json_object(client, method, route, body):
    response = client.http.request(method, route, content=body)
    assert response.status_code == 422
    assert response.json()["detail"]


@pytest.mark.parametrize(("method", "route"), ROUTES)
@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_past_the_limit(client, method, route, chunked):
    body = b" " * (limits.BODY_BYTES + 1)
    response = client.http.request(method, route, content=iter([body]) if chunked else body)
    assert (response.status_code, response.json()["detail"][:20]) == (413, "body: over the limit")


def test_a_batch_past_the_limit(client):
    requests = [{"cell_id": "bad-input", "busy": 1}] * (limits.BATCH_REQUESTS + 1)
    response = client.http.post("/admit/batch", json={"requests": requests})
    assert response.status_code == 413
    assert "requests: List should have at most 1000" in response.json()["detail"]


@pytest.mark.parametrize(("method", "route"), ROUTES)
def test_a_body_with_too_many_fields(client, method, route):
    fields = dict.fromkeys(range(limits.BODY_FIELDS + 1), 0)
    response = client.http.request(method, route, json=fields)
    assert (response.status_code, response.json()["detail"][-6:]) == (413, "fields")


def test_an_id_that_is_not_utf_8(client):
    response = client.http.put("/cells/caf%E9", json={"capacity": 1})
    assert (response.status_code, response.json()["detail"][-5:]) == (422, "UTF-8")
