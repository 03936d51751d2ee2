"""A bridge from start to stop."""

import asyncio
import signal
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, aclosing, suppress

import orjson

from guardband_client import AsyncClient, GuardbandError
from integrations.bridge.relay import Relay
from integrations.bridge.steering import NetworkServer, Steering

Feed = Callable[[Callable[[bytes], str | None]], AbstractAsyncContextManager[None]]

_DRAIN_SECONDS = 8  # Docker kills after 10


async def bridge(
    url: str,
    api_key: str | None,
    network_id: str,
    feed: Feed,
    connect: Callable[[], NetworkServer] | None,
) -> None:
    """Runs until SIGTERM or SIGINT, and then delivers what it holds."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with AsyncExitStack() as stack:
        client = AsyncClient(url, api_key=api_key, timeout=10, patient=True, codec=orjson)
        await stack.enter_async_context(client)
        server = await stack.enter_async_context(aclosing(connect())) if connect else None
        steering = Steering(server) if server else None
        relay = Relay(client, network_id, steering)
        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(each.run()) for each in (relay, steering) if each]
                async with feed(relay.take):
                    await stop.wait()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_DRAIN_SECONDS):
                        while relay.waiting or (steering and steering.waiting):
                            await asyncio.sleep(0.02)
                for task in tasks:
                    task.cancel()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
    if relay.waiting:
        raise GuardbandError(f"stopped with {relay.waiting} uplinks that the service never got")


async def hand_back(connect: Callable[[], NetworkServer], targets: list[str]) -> None:
    async with aclosing(connect()) as server:
        for target in targets:
            async for line in server.hand_back(target):
                print(line)
