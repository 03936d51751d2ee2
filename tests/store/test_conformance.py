"""What every store promises."""

import asyncio

import pytest

from app.store.location import open_store
from app.store.protocol import ABSENT, Addition, Entries

pytestmark = pytest.mark.anyio

ONE, TWO = b"stamp--1 one", b"stamp--2 two\x00\xff"


@pytest.fixture
def key(name):
    return f"{name}:{{é a}}"


def plain(key, stamp, value):
    return key, stamp, value, (), ()


async def test_a_write_needs_the_stamp_that_is_there(store, key):
    assert await store.commit([plain(key, ONE[:8], TWO)]) == [key]
    assert await store.commit([plain(key, ABSENT, ONE)]) == []
    assert await store.commit([plain(key, ABSENT, TWO)]) == [key]
    assert await store.read([key, f"{key}-other"]) == [ONE, None]
    assert await store.commit([plain(key, ONE[:8], TWO)]) == []
    assert await store.read([key]) == [TWO]


async def test_receipts_land_only_with_their_record_and_one_loser_stops_no_other(store, name):
    keys = [f"{name}:{{{number}}}" for number in range(300)]
    await store.commit([plain(key, ABSENT, ONE) for key in keys[::2]])
    writes = [(key, ABSENT, TWO, [f"{key}/a", f"{key}/b"], [b"A", b"B"]) for key in keys]
    assert sorted(await store.commit(writes, receipt_seconds=60)) == sorted(keys[::2])
    assert await store.read(keys) == [ONE, TWO] * 150
    assert await store.read([f"{key}/b" for key in keys]) == [None, b"B"] * 150


async def test_entries_land_only_with_their_record(store, name):
    keys = [f"{name}:{{{number}}}" for number in range(4)]
    await store.commit([plain(key, ABSENT, ONE) for key in keys[::2]])
    entries = {
        key: Entries({f"{key}/a": b"A"}, {f"{key}/b": b"B"}, f"{key}#", ["é"], ["é", "z"])
        for key in keys[:3]
    }
    writes = [plain(key, ABSENT, TWO) for key in keys]
    assert sorted(await store.commit(writes, entries=entries, receipt_seconds=60)) == keys[::2]
    for suffix, value in (("a", b"A"), ("b", b"B")):
        assert await store.read([f"{key}/{suffix}" for key in keys]) == [None, value, None, None]
    assert [await store.members(f"{key}#", "", 9) for key in keys] == [[], ["z", "é"], [], []]


async def test_an_entry_takes_the_lifetime_of_its_last_write(store, key):
    a, b, index = f"{key}/a", f"{key}/b", f"{key}#"
    first = Entries({a: b"1"}, {b: b"1"}, index, [], ["a"])
    second = Entries({b: b"2"}, {a: b"2"}, index, ["a"], ["b"])
    await store.commit([plain(key, ABSENT, ONE)], entries={key: first}, receipt_seconds=1)
    await store.commit([plain(key, ONE[:8], TWO)], entries={key: second}, receipt_seconds=1)
    await asyncio.sleep(1.1)
    assert await store.read([a, b]) == [None, b"2"]
    assert await store.members(index, "", 9) == ["b"]


async def test_only_what_is_given_a_lifetime_expires(store, key):
    board = f"{key}-board"
    await store.commit([(key, ABSENT, ONE, [f"{key}/r"], [b"R"])], receipt_seconds=1)
    await store.commit([plain(board, ABSENT, ONE)], record_seconds=1)
    await asyncio.sleep(1.1)
    assert await store.read([key, f"{key}/r", board]) == [ONE, None, None]
    assert await store.commit([plain(board, ABSENT, TWO)]) == []
    await store.expire()
    assert sorted([found async for page in store.scan(key) for found in page]) == [key, board]


async def test_racing_writers_lose_no_increment(location, key):
    async def count_up():
        store = await open_store(location, deadline=10)
        for _ in range(25):
            lost = True
            while lost:
                [old] = await store.read([key])
                await asyncio.sleep(0)
                new = b"%08d" % (int(old or 0) + 1)
                lost = await store.commit([plain(key, old or ABSENT, new)])
        value = await store.read([key])
        await store.close()
        return value

    assert max(await asyncio.gather(*(count_up() for _ in range(4)))) == [b"00000100"]


async def test_an_addition_takes_in_what_it_saw_and_keeps_what_came_since(store, key):
    async def add(stamp, seen, total, delta):
        await store.commit(additions=[Addition(key, stamp, seen, total, delta)])
        return (await store.read([key]))[0]

    assert await add(ABSENT, 0, b"total--1", b"+1") == b"total--1"
    assert await add(ABSENT, 0, b"total--2", b"+2") == b"total--1+2"
    assert await add(b"total--1", 8, b"total--3", b"+3") == b"total--3+2"
    assert await add(b"total--3", 10, b"total--4", b"+4") == b"total--4"


async def test_an_addition_is_made_only_if_no_write_loses(store, name):
    record, total = f"{name}:{{record}}", f"{name}:{{total}}"
    for expected in ([], [record]):
        addition = Addition(total, ABSENT, 0, b"total--1", b"+1")
        assert await store.commit([plain(record, ABSENT, ONE)], [addition]) == expected
        assert await store.read([total]) == [b"total--1"]


async def test_a_delete_with_stamps_spares_what_changed(store, name):
    keys = [f"{name}:{{{number}}}" for number in range(3)]
    await store.commit([plain(key, ABSENT, ONE) for key in keys])
    await store.delete(keys[:2], [ONE[:8], TWO[:8]])
    await store.delete(keys[2:])
    assert await store.read(keys) == [None, ONE, None]


async def test_an_index_pages_in_byte_order(store, name):
    members = ["(", "+", "-", "10", "9", "A", "[a", "a", "é", "中", "😀"]
    await store.commit(joins=[(name, member) for member in [*reversed(members), "a"]])
    assert await store.count(name) == len(members)
    assert await store.members(name, "", 4) == members[:4]
    assert await store.members(name, "10", 100) == members[4:]
    await store.leave(name, [*members[1:], "never there"])
    assert (await store.count(name), await store.members(name, "", 9)) == (1, ["("])


async def test_counters_rise_from_one_and_can_be_read(store, name):
    keys = [f"{name}:{number}" for number in range(9)]
    assert await store.increment(keys[:1]) == [1]
    assert await store.increment(keys) == [2] + [1] * 8
    assert await store.read(keys[:2]) == [b"2", b"1"]


async def test_a_scan_finds_every_record_with_the_prefix(store, name):
    keys = {f"{name}:in:{{{number}}}" for number in range(1_200)}
    await store.commit([plain(key, ABSENT, ONE) for key in [*keys, f"{name}:out"]])
    assert {key async for page in store.scan(f"{name}:in:") for key in page} == keys
