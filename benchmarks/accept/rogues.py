"""What one broken device costs a fleet, when it sends half of all the network's packets."""

from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.targets import Figure
from guardband_client import Client, Json
from simulator_client.channels.lockstep import START
from simulator_client.channels.scenarios import Scenario, fleet
from simulator_client.server import unique_name

# Its delivery ratio, from the round and the fleet's ratio on the channel.
Rogue = Callable[[int, float], float]

_ROGUES: dict[str, Rogue] = {
    "dead": lambda packet, usual: 0,
    "acking everything": lambda packet, usual: 1,
    "contrary": lambda packet, usual: 1 - usual,
    "flapping": lambda packet, usual: packet % 2,
}
_SEEDS = range(1, 4)


def regret_beside(client: Client, scenario: Scenario, rogue: Rogue | None, seed: int) -> float:
    """The sound devices' regret. The rogue reports first in each round, on random channels."""
    network, rng = unique_name("rogue"), np.random.default_rng(seed)
    client.put_network(network, channels=list(range(scenario.channels)), seed=seed)
    names = [{"network_id": network, "device_id": str(n)} for n in range(scenario.devices)]
    arms = []
    outcomes: list[Json] = [{"at": START}] * scenario.devices
    try:
        for packet, luck in enumerate(scenario.luck(seed)):
            delivery, at = scenario.at(packet), START + packet
            if rogue:
                used = rng.integers(0, scenario.channels, scenario.devices).tolist()
                usual, sender = delivery.mean(axis=0), names[0] | {"device_id": "rogue", "at": at}
                acks = rng.random(len(used)) < [rogue(packet, usual[arm]) for arm in used]
                reports = zip(used, acks, strict=True)
                client.feedback_batch([sender | {"channel": c, "ack": a} for c, a in reports])
            answers = client.choose_channel_batch(list(map(dict.__or__, names, outcomes)))
            arms.append([answer["channel"] for answer in answers])
            heard = luck < delivery[np.arange(scenario.devices), arms[-1]]
            outcomes = [
                {"at": at, "feedback": {"channel": arm, "ack": ack}}
                for arm, ack in zip(arms[-1], heard, strict=True)
            ]
    finally:
        client.delete("networks", network)
    return float(scenario.regret(np.array(arms)).mean())


def figures(client: Client) -> Iterator[Figure]:
    def regret(rogue: Rogue | None) -> float:
        return float(np.mean([regret_beside(client, fleet(s, 200), rogue, s) for s in _SEEDS]))

    alone = regret(None)
    yield Figure("a fleet of 200: regret", alone, at_most=28)
    for name, rogue in _ROGUES.items():
        yield Figure(f"beside one device, {name}: regret over that", regret(rogue) / alone, 1.25)
