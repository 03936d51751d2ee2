import asyncio
import time

import pytest

from app.store.deadline import Deadline, Patience
from app.store.protocol import Unavailable

pytestmark = pytest.mark.anyio


async def test_silence_ends_in_unavailable_and_the_task_goes_on():
    with pytest.raises(Unavailable), Deadline(0.02):
        await asyncio.Event().wait()
    await asyncio.sleep(0.01)
    assert not asyncio.current_task().cancelling()


async def test_time_in_which_the_worker_was_not_listening_does_not_count():
    reply = asyncio.Event()

    def busy_then_reply():
        time.sleep(0.3)
        asyncio.get_running_loop().call_later(0.001, reply.set)

    asyncio.get_running_loop().call_soon(busy_then_reply)
    with Deadline(0.1):
        assert await reply.wait()


def test_one_stall_stretches_nothing_and_steady_lateness_does_while_it_lasts(monkeypatch):
    now = 100.0
    monkeypatch.setattr(time, "monotonic", lambda: now)
    patience = Patience(0.1)
    for held_up in range(9):
        patience.heard_late(now - 0.2 - held_up / 10)
    assert patience.seconds(0) < 0.1

    now += 10
    for _ in range(9):  # each is sent before the last is answered
        now += 0.06
        patience.heard_late(now - 0.2)
    assert patience.seconds(0) == pytest.approx(0.4)
    now += 2
    assert patience.seconds(0) < 0.1
