"""Other stores, workers and learners, over the default ones."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from app.admission import registry as admission
from app.channels import registry as channels
from benchmarks.speed.rig import Service, batched, service
from benchmarks.speed.turns import SECONDS, in_turns, usual_loads
from benchmarks.targets import Figure

_PARAMS = {"guard": {"threshold": 18}, "mc-top-n": {"players": 3}}


def _against(
    first: Service, second: Service, name: str, least: float, many: bool
) -> Iterator[Figure]:
    loads = [usual_loads(first), usual_loads(second)]
    if many:
        for each, server in zip(loads, (first, second), strict=True):
            each["10,000 cells"] = server.cells("many", 10_000)
    for label, traffic in loads[0].items():
        for way, shaped in (("single", traffic), ("batched", batched(traffic))):
            runs = {
                "first": partial(first.measure, shaped),
                "second": partial(second.measure, shaped),
            }
            got = in_turns(dict(runs))
            ratio = got["second"].rate / got["first"].rate
            yield Figure(f"{name}, {label}: {way}", ratio, at_least=least)


def embedded() -> Iterator[Figure]:
    with service() as on_redis, service(embedded=True) as on_file:
        yield from _against(on_redis, on_file, "embedded over Redis", 0.5, many=True)


def workers() -> Iterator[Figure]:
    with service() as one, service(workers=2) as two:
        yield from _against(one, two, "two workers over one", 0.8, many=False)


def learners() -> Iterator[Figure]:
    """Each learner's batch rate over the default's, and a large cell's time over a small one's."""
    with service() as ours:
        usual = usual_loads(ours)
        others = {
            name: ours.cells(name, 1, algorithm=name, params=_PARAMS.get(name, {}))
            for name in admission.LEARNERS.keys() - {admission.DEFAULT}
        } | {
            name: replace(
                ours.network(name, 100, algorithm=name, params=_PARAMS.get(name, {})),
                slotted=learner.slotted,
            )
            for name, learner in channels.LEARNERS.items()
            if name != channels.DEFAULT
        }
        for name, traffic in sorted(others.items()):
            default = usual["1 cell" if traffic.route == "/admit" else "100 devices"]
            rates = [ours.measure(batched(each), SECONDS).rate for each in (traffic, default)]
            yield Figure(f"{name} over the default: batched", rates[0] / rates[1], at_least=0.25)
        for count in (1, 1_000):
            cells = {str(size): ours.cells(f"c{size}", count, size) for size in (20, 1_000)}
            got = in_turns({k: partial(ours.measure, batched(v)) for k, v in cells.items()})
            ratio = got["20"].rate / got["1000"].rate
            yield Figure(f"time on 1,000 units over 20, {count:,} cells: batched", ratio, at_most=2)
