"""Counted calls on each store: against a plain model, racing, and by the thousand."""

import asyncio
import random

import pytest

from app.admission.config import CellConfig
from app.admission.requests import OPERATION, RELEASE
from app.engine.engine import Engine, EngineOptions
from app.engine.maintenance.call_upkeep import CallUpkeep
from app.engine.observer import Observer
from app.engine.records import call_record, keys

pytestmark = pytest.mark.anyio

UNITS = {"new": 1, "video": 3}
MANY = 3_000


@pytest.fixture
def engines(store):
    return [Engine(store, EngineOptions(retry_window=3_600), Observer()) for _ in range(2)]


async def put(engine, cell_id, capacity, lease_seconds=1e6, reset=False):
    classes = {name: {"units": units} for name, units in UNITS.items()}
    config = CellConfig(
        capacity=capacity,
        algorithm="complete-sharing",
        classes=classes,
        lease_seconds=lease_seconds,
    )
    await engine.cells.put(cell_id, config, reset)


async def fill(engine, cell_id, calls, **fields):
    requests = [{"cell_id": cell_id, "call_id": str(n), **fields} for n in range(calls)]
    for start in range(0, calls, 1_000):
        assert all(each["admit"] for each in await engine.admit(requests[start : start + 1_000]))


async def listed(engine, cell_id):
    rows, cursor = [], ""
    while cursor is not None:
        page, cursor = await engine.calls.page(cell_id, None, cursor, 1_000)
        rows += page
    return sorted(row["call_id"] for row in rows)


class Model:
    def __init__(self, capacity, lease):
        self.capacity, self.lease = capacity, lease
        self.held, self.answers, self.lapsed = {}, {}, 0

    def answer(self, request):
        call_id, at = request["call_id"], request["at"]
        live = {each: call for each, call in self.held.items() if call[1] + self.lease > at}
        self.lapsed, self.held = self.lapsed + len(self.held) - len(live), live
        if OPERATION in request:
            self.answers.setdefault(call_id, False)
            return self.held.pop(call_id, None) is not None
        if call_id not in self.answers:
            units = UNITS[request["call_type"]]
            self.answers[call_id] = sum(each for each, _ in live.values()) + units <= self.capacity
            if self.answers[call_id]:
                self.held[call_id] = units, at
        return self.answers[call_id]


async def test_batches_of_any_size_answer_as_a_plain_model_does(engines, name):
    rng, model, at = random.Random(1), Model(capacity=12, lease=20), 0
    await put(engines[0], name, model.capacity, model.lease)
    for _ in range(60):
        requests = []
        for _ in range(rng.choice([1, 3, 100])):
            at += rng.choice([0, 0.0004, 1, 2])
            request = {"cell_id": name, "call_id": str(int(at) + rng.randint(-12, 2)), "at": at}
            kind = {OPERATION: RELEASE} if rng.random() < 0.3 else {}
            requests.append(request | (kind or {"call_type": rng.choice(list(UNITS))}))
        results = await rng.choice(engines).admit(requests)
        answers = [each.get("admit", each.get("released")) for each in results]
        assert answers == list(map(model.answer, requests))
        assert await listed(engines[0], name) == sorted(model.held)
    assert (await engines[1].calls.current(name)).count.lapsed == model.lapsed > 50


async def test_an_admit_and_its_release_that_race_leave_nothing(engines, name):
    await put(engines[0], name, 50)
    for call in range(40):
        request = {"cell_id": name, "call_id": str(call)}
        pair = [request, request | {OPERATION: RELEASE}][:: (-1) ** call]
        await asyncio.gather(*(e.admit([each]) for e, each in zip(engines, pair, strict=True)))
    assert (await engines[0].calls.current(name)).count.busy == 0


async def test_reconciling_frees_no_call_that_is_admitted_meanwhile(engines, name):
    one, other = engines
    await put(one, name, 2 * MANY)
    await fill(one, name, MANY, at=1)
    kept, added = [str(n) for n in range(0, MANY, 2)], []
    reconciling = asyncio.create_task(
        one.calls.reconcile(name, {"calls": kept, "as_of": 5, "at": 6})
    )
    while not reconciling.done():
        added.append(f"late-{len(added)}")
        await other.admit([{"cell_id": name, "call_id": added[-1], "at": 6}])
        await asyncio.sleep(0.005)
    assert reconciling.result()["freed"] == reconciling.result()["renewed"] == MANY // 2
    assert await listed(one, name) == sorted(kept + added)


async def test_thousands_of_calls_lapse_a_part_at_a_time(engines, store, name):
    await put(engines[0], name, MANY, lease_seconds=10)
    await fill(engines[0], name, MANY, at=1)
    [answer] = await engines[1].admit([{"cell_id": name, "call_id": "next", "at": 11}])
    assert answer["admit"]
    assert answer["busy"] > 0
    count = (await engines[0].calls.current(name)).count
    assert (count.busy, count.lapsed) == (1, MANY)
    assert await store.count(keys.held_calls(name, count.generation)) == 1


@pytest.mark.parametrize("deleted", [False, True])
async def test_a_former_cells_calls_are_freed_and_its_successors_stay(
    engines, store, name, deleted
):
    engine = engines[0]
    await put(engine, name, MANY)
    await fill(engine, name, 600)
    former = (await engine.cells.get(name)).count.generation
    if deleted:
        await engine.cells.delete(name)
    await put(engine, name, MANY, reset=not deleted)
    await fill(engine, name, 3)
    upkeep = CallUpkeep(store, engine.calls)
    while await store.count(keys.held_calls(name, former)):
        await upkeep.round()
    left = [key async for page in store.scan(keys.call(name, "")) for key in page]
    assert set(left) == {keys.call(name, call_record.digest(each)) for each in "012"}
    assert await listed(engine, name) == ["0", "1", "2"]
    assert not any(former in each for each in await store.members(keys.COUNTING, "", 10_000))


async def test_a_call_whose_key_is_lost_holds_nothing_for_ever(engines, store, name):
    await put(engines[0], name, 5, lease_seconds=10)
    await fill(engines[0], name, 2, at=1)
    await store.delete([keys.call(name, call_record.digest("0"))])
    await engines[0].admit([{"cell_id": name, "call_id": "x", "at": 11, OPERATION: RELEASE}])
    assert (await engines[0].calls.current(name)).count.busy == 0
