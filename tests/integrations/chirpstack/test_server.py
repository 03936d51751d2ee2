import json
from contextlib import aclosing

import httpx
import pytest

from guardband_client import GuardbandError
from integrations.chirpstack.server import ChirpStack
from integrations.uplinks import read_event
from tests.support import chirpstack

pytestmark = pytest.mark.anyio
SETTING = {"data_rate": 5, "tx_power_index": 2, "nb_trans": 1}


@pytest.fixture
def stack():
    with chirpstack.ChirpStack(230) as stack:
        yield stack


@pytest.fixture
async def server(stack):
    async with aclosing(ChirpStack(httpx.URL(stack.url), f"Bearer {chirpstack.KEY}")) as server:
        yield server


def frame(number, **fields):
    return read_event(json.loads(chirpstack.uplink_event(number, 9, **fields)[1]))


async def test_a_write_keeps_the_rest_of_the_device_as_it_is_now(stack, server):
    await server.write(frame(0), SETTING | {"data_rate": 1}, 0)
    stack.devices.rows[chirpstack.eui(0)].name = "renamed"
    assert await server.write(frame(0), SETTING, 0)
    assert stack.variables(0) == stack.variables(1) | {"guardband": "5,2,1,9"}
    assert stack.devices.rows[chirpstack.eui(0)].name == "renamed"


async def test_a_profile_without_the_plugin_is_left_alone(stack, server):
    assert not await server.write(frame(0, profile="plain"), SETTING, 0)
    assert stack.devices.updates == 0


async def test_a_failure_quotes_no_variable(stack, server):
    stack.devices.failing = True
    with pytest.raises(GuardbandError, match=r"^ChirpStack: INTERNAL$"):
        await server.write(frame(0), SETTING, 0)


async def test_handing_back_restores_the_default_algorithm_and_clears_every_page(stack, server):
    for number in (0, 229):
        await server.write(frame(number), SETTING, 0)
    said = [line async for line in server.hand_back("a")]
    assert said[-1] == "a: removed the advice of 2 of its 230 devices"
    assert stack.variables(0) == stack.variables(229) == stack.variables(1)
    assert stack.profiles.rows["steered"].adr_algorithm_id == "default"
