import json
from contextlib import aclosing

import httpx
import pytest

from guardband_client import GuardbandError
from integrations.things_stack.server import ThingsStack
from integrations.uplinks import read_event
from tests.support import things_stack

pytestmark = pytest.mark.anyio
SETTING = {"data_rate": 5, "tx_power_index": 0, "nb_trans": 1}
STATIC = {"adr": {"static": {"data_rate_index": 5, "nb_trans": 1}}}
FRAME, OTHER = (read_event(json.loads(things_stack.uplink_event(n, 9)[1])) for n in range(2))
HOUR = 3600


@pytest.fixture
def stack():
    with things_stack.ThingsStack(2) as stack:
        yield stack


@pytest.fixture
def connect(stack, tmp_path):
    def connect(key=things_stack.KEY):
        return aclosing(ThingsStack(httpx.URL(stack.url), f"Bearer {key}", tmp_path))

    return connect


@pytest.mark.parametrize(
    "former", [{}, {"adr": {"dynamic": {"margin": 9}}}, {"use_adr": True, "adr_margin": 12}]
)
async def test_a_device_gets_back_what_it_had_even_after_a_restart(stack, connect, former):
    stack.mac_settings["meter-0"] = former | {"rx1_delay": 5}
    for setting in [SETTING | {"tx_power_index": 3}, SETTING, SETTING]:
        async with connect() as server:
            assert await server.write(FRAME, setting, HOUR)
    assert stack.mac_settings["meter-0"] == STATIC | {"rx1_delay": 5}
    assert stack.updates == 2
    async with connect() as server:
        assert [line async for line in server.hand_back("a")] == ["a/meter-0 is handed back"]
    assert stack.mac_settings["meter-0"] == former | {"rx1_delay": 5}


@pytest.mark.parametrize(
    "own", [{"adr": {"disabled": {}}}, {"adr": {"static": {"nb_trans": 2}}}, {"use_adr": False}]
)
async def test_an_operators_own_choice_is_left_alone(stack, connect, own):
    stack.mac_settings["meter-0"] = own
    async with connect() as server:
        assert not await server.write(FRAME, SETTING, HOUR)
    assert stack.updates == 0


async def test_a_device_that_turns_adr_off_is_handed_back(stack, connect):
    async with connect() as server:
        assert await server.write(FRAME, SETTING, HOUR)
        stack.adr_off.add("meter-0")
        assert not await server.write(FRAME, SETTING, HOUR)
    assert stack.mac_settings["meter-0"] == {}


async def test_stale_advice_is_withdrawn(stack, connect):
    async with connect() as server:
        await server.write(FRAME, SETTING, -1)
        await server.write(OTHER, SETTING, HOUR)
        assert await server.withdraw_stale() == [FRAME.device_id]
        assert await server.withdraw_stale() == []
    assert stack.mac_settings == {"meter-0": {}, "meter-1": STATIC}


async def test_a_failed_withdrawal_is_not_forgotten(stack, connect):
    async with connect() as server:
        await server.write(FRAME, SETTING, -1)
    async with connect("revoked") as server:
        assert await server.withdraw_stale() == []
    async with connect() as server:
        assert len([line async for line in server.hand_back("a")]) == 1
    assert stack.mac_settings["meter-0"] == {}


async def test_handing_back_spares_what_changed_since(stack, connect):
    async with connect() as server:
        await server.write(FRAME, SETTING, HOUR)
        await server.write(OTHER, SETTING, HOUR)
        stack.mac_settings = {"meter-0": {"adr": {"disabled": {}}}}
        assert len([line async for line in server.hand_back("a")]) == 2
    assert stack.mac_settings == {"meter-0": {"adr": {"disabled": {}}}}


async def test_without_the_ledger_a_device_must_be_named(stack, connect):
    stack.mac_settings["meter-0"] = STATIC
    async with connect() as server:
        with pytest.raises(GuardbandError, match="has no device"):
            await anext(server.hand_back("a"))
        await anext(server.hand_back("a/meter-0"))
    assert stack.mac_settings["meter-0"] == {}
