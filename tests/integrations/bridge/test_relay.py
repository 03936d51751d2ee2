import asyncio
import json
import time
from contextlib import asynccontextmanager

import httpx
import pytest
from prometheus_client import REGISTRY

from guardband_client import AsyncClient, GuardbandError
from integrations.bridge import relay
from tests.support.chirpstack import uplink_event

pytestmark = pytest.mark.anyio


class Faulty(httpx.AsyncHTTPTransport):
    """Delivers batches to the real service, after meeting each of `faults` in turn."""

    def __init__(self, *faults):
        super().__init__()
        self.faults, self.answered = list(faults), []

    async def handle_async_request(self, request):
        fault = self.faults.pop(0) if self.faults and request.method == "POST" else None
        if isinstance(fault, int):
            return httpx.Response(fault)
        response = await super().handle_async_request(request)
        await response.aread()
        if fault:
            await asyncio.sleep(0.05)
            raise httpx.ReadError(fault)
        if request.method == "POST":
            sent, results = json.loads(request.content)["requests"], response.json()["results"]
            self.answered += zip(sent, results, strict=True)
        return response

    @property
    def f_cnts(self):
        return [request["uplink"]["f_cnt"] for request, _ in self.answered]


@pytest.fixture
def relaying(client, name, monkeypatch):
    client.put_network(name, preset="lorawan-eu868")
    monkeypatch.setattr(relay, "_RETRY_SECONDS", 0.01)

    @asynccontextmanager
    async def relaying(link):
        async with AsyncClient(client.url, transport=link, retry_for=0, timeout=50) as own:
            task = asyncio.create_task((running := relay.Relay(own, name, None)).run())
            yield running
            while running.waiting and not task.done():
                await asyncio.sleep(0.01)
            assert task.cancel(), task.exception()

    return relaying


def event(f_cnt, **fields):
    return uplink_event(0, f_cnt, **fields)[1].encode()


def counted(outcome):
    return REGISTRY.get_sample_value("guardband_bridge_events_total", {"outcome": outcome})


async def test_faults_neither_lose_nor_reorder_nor_repeat_an_uplink(relaying):
    link = Faulty("reply lost", 503, 401, 500, None, "reply lost")
    async with relaying(link) as running:
        for f_cnt in range(40):
            running.take(event(f_cnt))
            await asyncio.sleep(0.005)
    assert link.f_cnts == list(range(40))
    assert {answer["feedback"] for _, answer in link.answered} == {"applied"}


async def test_a_full_queue_drops_its_oldest(relaying, monkeypatch):
    monkeypatch.setattr(relay, "QUEUE_LIMIT", 3)
    before = counted("dropped")
    async with relaying(link := Faulty()) as running:
        for f_cnt in range(5):
            running.take(event(f_cnt))
    assert link.f_cnts == [2, 3, 4]
    assert counted("dropped") == before + 2


async def test_bad_events_do_not_hold_up_the_rest(relaying):
    before = counted("unreadable"), counted("refused")
    async with relaying(link := Faulty()) as running:
        assert "encoding" in running.take(b"\x0a\x24protobuf")
        assert running.take(b"[]")
        running.take(event(1).replace(b"868100000", b"903900000"))
        running.take(event(2).replace(b'"fPort"', b'"dr": 99, "fPort"'))
        running.take(event(3))
    assert link.answered[-1][1]["feedback"] == "applied"
    assert (counted("unreadable"), counted("refused")) == (before[0] + 3, before[1] + 1)


async def test_an_events_time_is_passed_on_unless_it_is_ahead(relaying):
    async with relaying(link := Faulty()) as running:
        running.take(event(1, at=1_700_000_000))
        running.take(event(2, at=9_000_000_000))
    past, ahead = (request["at"] for request, _ in link.answered)
    assert past == 1_700_000_000 < ahead <= time.time()


async def test_a_network_of_another_kind_is_refused(client, name):
    client.put_network(name, preset="lora-eu868")
    async with AsyncClient(client.url, timeout=50) as own:
        with pytest.raises(GuardbandError, match="lorawan"):
            await relay.Relay(own, name, None).run()
