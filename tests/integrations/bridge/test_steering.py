import asyncio

import pytest

from guardband_client import GuardbandError
from integrations.bridge import steering
from integrations.uplinks import Frame

pytestmark = pytest.mark.anyio
FAST, SLOW = ({"data_rate": rate, "tx_power_index": 0, "nb_trans": 1} for rate in (5, 0))


def frame(f_cnt, **fields):
    return Frame("d", f_cnt, 0, 0, None, True, "s", 0, 1 + 600 * f_cnt, ("d",))._replace(**fields)


class Server:
    """Records what it is asked to write."""

    def __init__(self):
        self.writes, self.seconds, self.stale, self.outcome = [], None, [], True
        self.open = asyncio.Event()
        self.open.set()

    async def write(self, frame, setting, seconds):
        self.writes.append((frame.f_cnt, setting))
        self.seconds = seconds
        await self.open.wait()
        if self.outcome is None:
            raise GuardbandError("away")
        return self.outcome

    async def withdraw_stale(self):
        stale, self.stale = self.stale, []
        return stale

    async def hear(self, *advice):
        for each in advice:
            self.steering.advise(*each)
            while self.steering.waiting:
                await asyncio.sleep(0)


@pytest.fixture
async def server():
    server = Server()
    server.steering = steering.Steering(server)
    task = asyncio.create_task(server.steering.run())
    yield server
    task.cancel()


async def test_advice_is_written_when_it_changes_or_grows_stale(server):
    await server.hear(*((frame(n), FAST if n < 25 else SLOW) for n in range(50)))
    assert server.writes == [(0, FAST), (20, FAST), (25, SLOW), (45, SLOW)]
    assert server.seconds == 32 * 600


async def test_a_rejoin_or_a_reset_makes_it_stale(server):
    await server.hear((frame(5), FAST), (frame(2), FAST), (frame(3, session="new"), FAST))
    assert [f_cnt for f_cnt, _ in server.writes] == [5, 2, 3]


async def test_a_device_with_adr_off_is_not_steered(server):
    await server.hear((frame(0, adr=False), FAST))
    assert not server.writes
    assert not server.steering.steers(frame(1, adr=False))


async def test_a_device_left_alone_is_only_looked_at_now_and_then(server):
    server.outcome = False
    await server.hear(*((frame(n), [FAST, SLOW][n % 2]) for n in range(30)))
    assert [f_cnt for f_cnt, _ in server.writes] == [0, 20]
    assert not server.steering.steers(frame(30))


async def test_a_failed_write_is_tried_at_the_next_uplink(server):
    server.outcome = None
    await server.hear((frame(0), FAST))
    assert not server.steering.steers(frame(1))
    server.outcome = True
    await server.hear((frame(1), FAST))
    assert server.steering.steers(frame(2))


async def test_withdrawn_advice_is_written_again(server):
    server.stale = ["d"]
    await server.hear((frame(0), FAST), (frame(1), FAST))
    assert len(server.writes) == 2


async def test_a_device_that_is_slower_than_its_first_advice_lasts_gets_longer_advice(server):
    two_days, server.stale = 2 * 86_400, ["d"]
    await server.hear((frame(0, at=1), FAST))
    assert server.seconds < two_days
    assert server.steering.steers(frame(1))
    await server.hear((frame(1, at=1 + two_days), FAST))
    assert server.seconds == 32 * two_days


async def test_the_newest_advice_wins_over_a_slow_write(server):
    await server.hear((frame(0), FAST))
    server.open.clear()
    server.steering.advise(frame(1), SLOW)
    while len(server.writes) < 2:
        await asyncio.sleep(0)
    server.steering.advise(frame(2), SLOW)
    server.open.set()
    await server.hear((frame(3), FAST))
    assert server.writes == [(0, FAST), (1, SLOW), (3, FAST)]


async def test_only_so_many_devices_are_remembered(server, monkeypatch):
    monkeypatch.setattr(steering, "DEVICES", 2)
    await server.hear(*((frame(0, device_id=name), FAST) for name in "abcca"))
    assert len(server.writes) == 4
