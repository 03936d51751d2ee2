"""Simulated controllers that ask the service together, one batch a step."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from guardband_client import Client, GuardbandError, Json
from simulator_client.admission.cell import Cell, Occupancy
from simulator_client.admission.outcome import Outcome
from simulator_client.admission.traffic import Calls
from simulator_client.channels.lockstep import START
from simulator_client.report import Advance
from simulator_client.server import unique_name


class Reporting(StrEnum):
    EVERY_CALL = "every-call"
    BY_CLASS = "by-class"  # every call, with `busy_by_class`
    COUNTED = "counted"  # every call, with `call_id` and a release
    FEEDBACK = "feedback"  # new calls only, with the paper's cost and sojourn
    NEW_ONLY = "new-only"  # new calls only, and nothing more

    @property
    def has_handoffs(self) -> bool:
        return self not in (Reporting.FEEDBACK, Reporting.NEW_ONLY)


class Controller:
    """One cell's calls. It admits an unreported handoff whenever it fits."""

    def __init__(
        self,
        cell_id: str,
        cell: Cell,
        calls: Iterable[tuple[float, int, float]],
        reporting: Reporting,
        epoch: float = START,
    ) -> None:
        self._names = [each.name for each in cell.classes]
        if not reporting.has_handoffs and sorted(self._names) != ["handoff", "new"]:
            raise GuardbandError(f"reporting by {reporting} needs the classes new and handoff")
        self.cell_id, self.refused, self.time = cell_id, bytearray(), 0.0
        self._cell, self._calls, self._reporting, self._epoch = cell, iter(calls), reporting, epoch
        self._unreported = -1 if reporting.has_handoffs else self._names.index("handoff")
        self._occupancy, self._room = Occupancy(cell), cell.complete_sharing
        self._call = (0, 0.0)
        self._stage: tuple[str, float] | None = None  # the decision that opened it, and when
        self._stage_cost = 0.0
        self._counted: list[tuple[float, str]] = []  # a heap of their ends and ids

    def request(self) -> Json | None:
        """About the next call that is reported, if there is one."""
        for self.time, call_class, duration in self._calls:  # noqa: B020
            self._occupancy.release_until(self.time)
            self._call = call_class, self.time + duration
            if call_class != self._unreported:
                return self._request(call_class)
            self._act(self._occupancy.busy < self._room[call_class])
        return None

    def releases(self) -> Iterator[Json]:
        """Of the counted calls that ended before the last request."""
        while self._counted and self._counted[0][0] <= self.time:
            end, call_id = heapq.heappop(self._counted)
            yield {"cell_id": self.cell_id, "call_id": call_id, "at": self._epoch + end}

    def hear(self, answer: Json) -> None:
        self._stage, self._stage_cost = (answer["decision_id"], self.time), 0.0
        if self._reporting == Reporting.COUNTED and answer["admit"]:
            heapq.heappush(self._counted, (self._call[1], str(len(self.refused))))
        self._act(answer["admit"])

    def _request(self, call_class: int) -> Json:
        request = {
            "cell_id": self.cell_id,
            "busy": self._occupancy.busy,
            "call_type": self._names[call_class],
            "at": self._epoch + self.time,
        }
        if self._reporting == Reporting.COUNTED:
            del request["busy"]
            request["call_id"] = str(len(self.refused))
        if self._reporting == Reporting.BY_CLASS:
            request["busy_by_class"] = dict(zip(self._names, self._occupancy.by_class, strict=True))
        if self._reporting == Reporting.FEEDBACK and self._stage:
            decision_id, opened = self._stage
            stage = {"cost": self._stage_cost, "sojourn": self.time - opened}
            request["feedback"] = {"decision_id": decision_id, **stage}
        return request

    def _act(self, admit: bool) -> None:
        self.refused.append(not admit)
        if admit:
            self._occupancy.hold(*self._call)
        else:
            self._stage_cost += self._cell.classes[self._call[0]].weight


def step(client: Client, controllers: Iterable[Controller]) -> list[Controller]:
    """One call from each controller. Gives those that had one."""
    asking = {each: request for each in controllers if (request := each.request())}
    if releases := [release for each in asking for release in each.releases()]:
        client.release_batch(releases)
    for controller, answer in zip(asking, client.admit_batch(list(asking.values())), strict=True):
        controller.hear(answer)
    return list(asking)


@contextmanager
def temporary_cell(client: Client, config: Json) -> Iterator[str]:
    cell_id = unique_name(config["algorithm"])
    client.put_cell(cell_id, **config)
    try:
        yield cell_id
    finally:
        client.delete("cells", cell_id)


class Trial(NamedTuple):
    """A learner that starts afresh on each run."""

    cell: Cell
    runs: Sequence[Calls]
    algorithm: str
    reporting: Reporting

    @property
    def calls(self) -> int:
        return sum(map(len, self.runs))


def play(
    client: Client,
    trials: Sequence[Trial],
    seed: int = 1,
    advance: Advance = lambda calls: None,
) -> list[Outcome]:
    """All at once, since a batch costs far less than its requests would alone."""
    with ExitStack() as stack:

        def start(trial: Trial, run: int) -> Controller:
            config = trial.cell.config(trial.algorithm, seed + run)
            cell_id = stack.enter_context(temporary_cell(client, config))
            return Controller(cell_id, trial.cell, trial.runs[run], trial.reporting)

        groups = [[start(trial, run) for run in range(len(trial.runs))] for trial in trials]
        everyone = [each for group in groups for each in group]
        active, done = everyone, 0
        while active:
            active = step(client, active)
            before, done = done, sum(len(each.refused) for each in everyone)
            advance(done - before)
        return [_outcome(client, *each) for each in zip(trials, groups, strict=True)]


def _outcome(client: Client, trial: Trial, controllers: Sequence[Controller]) -> Outcome:
    refused = [np.frombuffer(each.refused, np.bool_) for each in controllers]
    learned = [client.get("cells", each.cell_id)["thresholds"] for each in controllers]
    thresholds = [[each[name] for name, *_ in trial.cell.classes] for each in learned]
    return Outcome(trial.cell, trial.runs, refused, thresholds)
