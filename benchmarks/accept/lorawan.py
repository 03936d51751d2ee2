"""The closed loop against ADR tuned to the same energy, with power not reported."""

from collections.abc import Iterator
from statistics import geometric_mean
from typing import Any

from benchmarks.targets import Figure
from guardband_client import Client
from simulator_client.lorawan.comparison import MARGINS_DB, Comparison, compare
from simulator_client.lorawan.links import HELD_OUT, KINDS, WATCHED
from simulator_client.lorawan.loop import Outcome, World

_DEVICES, _FRAMES = 60, 1_000
_BOUNDS = {"calm": 0.85, "fading": 0.5, "shifting": 0.5}


def _compare(client: Client, kind: str, runs: int, **params: Any) -> Comparison:
    worlds = [World(KINDS[kind], _DEVICES, _FRAMES, seed) for seed in range(1, runs + 1)]
    return compare(client, worlds, **params)


def _losses(name: str, outcome: Outcome, index: int = 0) -> Figure:
    lost, energy, commands, silenced = (each[index] for each in outcome)
    return Figure(
        f"{name} ({energy:.0f} mJ, {commands:.1f} commands, {silenced:.1f} silenced): lost", lost
    )


def _against_adr(kind: str, compared: Comparison, bound: float) -> Iterator[Figure]:
    yield _losses(f"{kind}, ours", compared.ours)
    yield _losses(f"{kind}, known links", compared.informed)
    for db in (10, 15):
        yield _losses(f"{kind}, ADR at {db} dB", compared.adr, MARGINS_DB.index(db))
    yield Figure(f"{kind}: lost by ADR on the same energy", compared.tuned_adr_losses)
    yield Figure(f"{kind}: our losses over those", compared.ratio, at_most=bound)


def figures(client: Client) -> Iterator[Figure]:
    for kind, bound in _BOUNDS.items():
        compared = _compare(client, kind, runs=3)
        yield from _against_adr(kind, compared, bound)
        yield Figure(f"{kind}: commands for 100 uplinks", compared.ours.commands[0], at_most=2.5)
        if not KINDS[kind].motions:
            yield Figure(f"{kind}: devices silenced", compared.ours.silenced[0], at_most=0)
    for group, kinds in {"watched": WATCHED, "held-out": HELD_OUT}.items():
        ratios = []
        for kind in kinds:
            compared = _compare(client, kind, runs=1)
            yield from _against_adr(kind, compared, 0.95)
            ratios.append(compared.ratio)
        yield Figure(f"{group} kinds: geometric mean", geometric_mean(ratios), at_most=0.55)
    thrifty = _compare(client, "calm", runs=3, energy_weight=2)
    yield _losses("calm, energy_weight 2", thrifty.ours)
    yield Figure("calm, energy_weight 2: our losses over tuned ADR's", thrifty.ratio)
    for target in (0.9, 0.99):
        ours = _compare(client, "fading", runs=1, delivery_target=target).ours
        name = f"fading, delivery_target {target} ({ours.millijoules[0]:.0f} mJ): lost"
        yield Figure(name, ours.lost[0], at_most=1_000 * (1 - target))
