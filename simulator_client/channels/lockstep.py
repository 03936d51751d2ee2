"""Simulated devices that ask the service together, one batch a step."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from guardband_client import Client, Json
from simulator_client.channels.scenarios import Arms, Scenario
from simulator_client.report import Advance
from simulator_client.server import unique_name

START = 1_700_000_000.0  # simulated time starts at a fixed moment, so that a seed fixes a run


class Devices:
    """The same number of devices in each network, numbered on from one network to the next.

    An outcome travels with its device's next request, as a controller would send it.
    """

    def __init__(self, client: Client, networks: Sequence[str], each: int) -> None:
        self._client = client
        self._names = [
            {"network_id": network, "device_id": f"device-{number}"}
            for network in networks
            for number in range(each)
        ]
        self._decisions: dict[int, str] = {}
        self._unsent: dict[int, Json] = {}

    def choose(
        self, at: float, only: Iterable[int] | None = None, fields: Sequence[Json] = ()
    ) -> list[Json]:
        """An answer for each device, or `only` for some. `fields` adds to each one's request."""
        asking = range(len(self._names)) if only is None else list(only)
        requests = [
            {**self._names[device], "at": at, **self._unsent.pop(device, {}), **extra}
            for device, extra in zip(asking, fields or [{}] * len(asking), strict=True)
        ]
        answers = self._client.choose_channel_batch(requests)
        for device, answer in zip(asking, answers, strict=True):
            self._decisions[device] = answer["decision_id"]
        return answers

    def report(self, device: int, **outcome: Any) -> None:
        """What came of the device's last decision: `ack`, or `free` and `collision`."""
        self._unsent[device] = {"feedback": {"decision_id": self._decisions.pop(device), **outcome}}


@contextmanager
def temporary_devices(client: Client, configs: Sequence[Json], each: int) -> Iterator[Devices]:
    """Devices in a new network per configuration. The networks are deleted afterwards."""
    with ExitStack() as stack:
        networks = [unique_name("channels") for _ in configs]
        for network, config in zip(networks, configs, strict=True):
            client.put_network(network, **config)
            stack.callback(client.delete, "networks", network)
        yield Devices(client, networks, each)


def play(
    client: Client,
    scenario: Scenario,
    algorithm: str,
    params: Json | None = None,
    seed: int = 1,
    advance: Advance = lambda packets: None,
) -> Arms:
    """The service's choices, by packet and device. Each device sends a packet a minute."""
    channels = list(range(scenario.channels))
    config = {"channels": channels, "algorithm": algorithm, "params": params or {}, "seed": seed}
    arms = np.empty((scenario.packets, scenario.devices), np.intp)
    with temporary_devices(client, [config], scenario.devices) as devices:
        for packet, luck in enumerate(scenario.luck(seed)):
            arms[packet] = [answer["channel"] for answer in devices.choose(START + 60 * packet)]
            acks = luck < scenario.at(packet)[np.arange(scenario.devices), arms[packet]]
            for device, ack in enumerate(acks.tolist()):
                devices.report(device, ack=ack)
            advance(scenario.devices)
    return arms


def check_algorithms(client: Client, algorithms: Sequence[str], **config: Any) -> None:
    """Have the service refuse an unfit learner now, and not minutes into a run."""
    configs = [(config or {"channels": [0]}) | {"algorithm": each} for each in algorithms]
    with temporary_devices(client, configs, 0):
        pass
