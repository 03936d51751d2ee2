from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from benchmarks.faulty_link import FaultyLink
from guardband_client import Client
from simulator_client.server import Server
from tests.support.clients import patient_client


@pytest.fixture
def link(own_redis):
    with FaultyLink(own_redis.port) as link:
        yield link


def test_calls_that_race_through_two_workers_fill_the_cell_and_no_more(tmp_path, store_options):
    with Server(tmp_path, store_options) as one, Server(tmp_path, store_options) as two:
        clients = [patient_client(each) for each in (one, two)]
        clients[0].put_cell("trunk", capacity=20, algorithm="complete-sharing")

        def admit(call_id, client):
            return client.admit("trunk", call_id=call_id).admit

        with ThreadPoolExecutor(16) as pool:
            for burst in range(5):
                twice = [f"{burst}-{number // 2}" for number in range(60)]
                admitted = list(pool.map(admit, twice, clients * 30))
                assert admitted[::2] == admitted[1::2]
                assert sum(admitted[::2]) == 20
                released = pool.map(lambda x, at: at.release("trunk", x), twice, clients * 30)
                assert sum(released) == 20
        assert clients[1].get("cells", "trunk")["busy"] == 0


def test_without_the_store_nothing_is_promised_and_nothing_retried_is_lost(tmp_path, link):
    with Server(tmp_path, ["--redis-url", link.url]) as server, patient_client(server) as client:
        client.put_cell("trunk", capacity=2)
        client.admit("trunk", call_id="a")

        def send(route, call_id):
            body = {"cell_id": "trunk", "call_id": call_id}
            return httpx.post(server.url + route, json=body, timeout=60)

        # This one lands, but its reply doesn't.
        link.after_next_write("stall")
        replies = [send("/admit", "b"), send("/admit", "c"), send("/release", "a")]
        assert [(each.status_code, "retry-after" in each.headers) for each in replies] == [
            (503, True)
        ] * 3
        link.resume()

        assert client.admit("trunk", call_id="b").busy == 1
        assert client.release("trunk", "a")
        assert not client.release("trunk", "c")
        status = client.get("cells", "trunk")
        assert (status["busy"], status["decisions"]) == (1, 2)


def test_a_controllers_key_may_reconcile_but_not_configure(tmp_path):
    keys = {role: f"{role}-0123456789abcdef" for role in ("admin", "controller")}
    settings = {f"GUARDBAND_{role.upper()}_KEYS": key for role, key in keys.items()}
    with Server(tmp_path, settings=settings) as server:
        admin, controller = (Client(server.url, api_key=key, timeout=30) for key in keys.values())
        admin.put_cell("calls", capacity=2)
        assert controller.reconcile("calls", ["a"])["adopted"] == 1
        assert controller.http.put("/cells/calls", json={"capacity": 9}).status_code == 403
