"""Two engines on one store, taking requests at once, against a plain sequential model."""

import asyncio
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from app.admission.config import CellConfig
from app.api.errors import status_of
from app.channels.config import NetworkConfig
from app.contract.refusal import Refusal
from app.engine.engine import Engine, EngineOptions
from app.engine.observer import Observer
from app.store.embedded import EmbeddedStore

CHANNELS = [1, 2, 3]
workers = st.integers(0, 1)
request_ids = st.sampled_from([None, None, "r1", "r2", "r3"])
packets = st.tuples(
    st.sampled_from("ab"),
    request_ids,
    st.none() | st.integers(0, 5),  # which earlier decision the feedback names
    st.none() | st.sampled_from(CHANNELS),
    st.booleans(),
)


class YieldingStore(EmbeddedStore):
    """Lets the other engine in between a read and its write, as a network would."""

    async def read(self, keys):
        values = await super().read(keys)
        await asyncio.sleep(0)
        return values


@dataclass
class Device:
    decisions: list = field(default_factory=list)  # ids, oldest first
    open: dict = field(default_factory=dict)  # channel by id
    plays: Counter = field(default_factory=Counter)
    acks: Counter = field(default_factory=Counter)
    receipts: dict = field(default_factory=dict)

    def credit(self, decision_id, channel, ack):
        if decision_id is None:
            same = [each for each, advised in self.open.items() if advised == channel]
            decision_id = same[-1] if same else None
        elif decision_id not in self.decisions:
            return "expired"
        elif decision_id not in self.open:
            return "duplicate"
        channel = channel or self.open[decision_id]
        self.open.pop(decision_id, None)
        self.plays[channel] += 1
        self.acks[channel] += ack
        return "applied"


def outcome(result):
    return status_of(result) if isinstance(result, Refusal) else result


class Service(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.runner = tempfile.TemporaryDirectory(), asyncio.Runner()
        path = Path(self.folder.name, "store.sqlite")
        stores = [self.runner.run(YieldingStore.open(path)) for _ in range(2)]
        self.engines = [Engine(store, EngineOptions(), Observer()) for store in stores]
        self.dead_ids = ["1"]
        self.devices = {}
        self.put_network(0, CHANNELS, reset=True)
        self.put_cell(0, 2, reset=True)

    def teardown(self):
        for engine in self.engines:
            self.runner.run(engine.store.close())
        self.runner.close()
        self.folder.cleanup()

    def at_once(self, *batches):
        async def submit():
            return await asyncio.gather(*(send(requests) for send, requests in batches))

        return [list(map(outcome, results)) for results in self.runner.run(submit())]

    @rule(worker=workers, channels=st.permutations(CHANNELS), reset=st.booleans())
    def put_network(self, worker, channels, reset):
        self.active = channels if reset else channels[:2]
        config = NetworkConfig(channels=self.active, algorithm="thompson")
        self.runner.run(self.engines[worker].networks.put("n", config, reset))
        if reset:
            self.dead_ids += [each for d in self.devices.values() for each in d.decisions]
            self.devices = {name: Device() for name in "abc"}

    @rule(worker=workers, threshold=st.integers(1, 4), reset=st.booleans())
    def put_cell(self, worker, threshold, reset):
        config = CellConfig(capacity=4, algorithm="guard", params={"threshold": threshold})
        self.runner.run(self.engines[worker].cells.put("c", config, reset))
        self.threshold = threshold
        if reset:
            self.visits, self.cell_receipts = Counter(), {}

    @rule(worker=workers, batch=st.lists(packets, min_size=1, max_size=4))
    def choose(self, worker, batch):
        requests = []
        for name, request_id, back, channel, ack in batch:
            device = self.devices[name]
            if len(device.decisions) > 12:
                continue  # beyond this the service may forget decisions, and the model doesn't
            known = [*self.dead_ids[-1:], *device.decisions]
            decision_id = None if back is None else known[back % len(known)]
            feedback = {"decision_id": decision_id, "channel": channel, "ack": ack}
            request = {"network_id": "n", "device_id": name, "request_id": request_id}
            requests.append(request | {"feedback": feedback if decision_id or channel else None})
        [results] = self.at_once((self.engines[worker].choose, requests))
        for request, result in zip(requests, results, strict=True):
            device = self.devices[request["device_id"]]
            if self.is_new(device.receipts, request, result):
                feedback = request["feedback"]
                assert result["feedback"] == (feedback and device.credit(**feedback))
                assert result["channel"] in self.active
                assert result["decision_id"] not in device.decisions + self.dead_ids
                device.decisions.append(result["decision_id"])
                device.open[result["decision_id"]] = result["channel"]

    @rule(channels=st.lists(st.sampled_from(CHANNELS), min_size=2, max_size=2))
    def race_on_one_device(self, channels):
        device = {"network_id": "n", "device_id": "c"}
        batches = [[device | {"feedback": {"channel": each, "ack": True}}] for each in channels]
        self.at_once(*zip([engine.choose for engine in self.engines], batches, strict=True))
        self.devices["c"].plays.update(channels)
        self.devices["c"].acks.update(channels)

    @rule(calls=st.lists(st.tuples(st.integers(0, 4), request_ids), min_size=1, max_size=4))
    def admit_through_both(self, calls):
        requests = [{"cell_id": "c", "busy": busy, "request_id": name} for busy, name in calls]
        for results in self.at_once(*((engine.admit, requests) for engine in self.engines)):
            for request, result in zip(requests, results, strict=True):
                if self.is_new(self.cell_receipts, request, result):
                    assert result["admit"] == (request["busy"] < self.threshold)
                    self.visits[request["busy"]] += 1

    @staticmethod
    def is_new(receipts, request, result):
        if request["request_id"] in receipts:
            first_request, first_result = receipts[request["request_id"]]
            assert result == (first_result if request == first_request else 422)
            return False
        if request["request_id"]:
            receipts[request["request_id"]] = (request, result)
        return True

    @invariant()
    def counts_are_exact(self):
        engine = self.engines[0]
        rows = self.runner.run(engine.cells.get("c")).q_table()
        assert {row["busy"]: row["visits"] for row in rows if row["visits"]} == self.visits
        page = self.runner.run(engine.networks.device_page("n", lambda d: d.channels(), "", 9))
        for row in page.rows:
            device = self.devices[row["id"]]
            expected = (device.plays[row["channel"]], device.acks[row["channel"]])
            assert (row["plays"], row["acks"]) == expected
        for row in self.runner.run(engine.networks.get("n")).channels():
            assert row["plays"] == sum(d.plays[row["channel"]] for d in self.devices.values())


TestService = Service.TestCase
TestService.settings = settings(
    max_examples=40, stateful_step_count=25, deadline=None, derandomize=True, database=None
)
