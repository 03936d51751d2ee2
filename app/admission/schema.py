"""The little of a configuration that a request is checked against, and that many cells share."""

from collections.abc import Mapping
from typing import NamedTuple, Self

from app.admission.batch import SPLIT_COLUMNS, Batch
from app.admission.config import CellConfig
from app.admission.events import Event
from app.contract.feedback import decision_number
from app.contract.refusal import Invalid, Refusal
from app.contract.requests import Request


class CallSchema(NamedTuple):
    algorithm: str
    capacity: int
    classes: dict[str, int]  # their positions
    protected: int
    limited: list[int]  # the classes with `max_units`

    @classmethod
    def of(cls, config: CellConfig) -> Self:
        classes = {name: index for index, name in enumerate(config.classes)}
        limited = [classes[n] for n, each in config.classes.items() if each.max_units is not None]
        return cls(config.algorithm, config.capacity, classes, config.protected_class, limited)

    def arrival(self, request: Request, now: float, batch: Batch) -> Event:
        """The event of a valid `AdmitRequest`, if it suits this cell. Its split goes in `batch`."""
        call_class = self.classes.get(name := request.get("call_type", "new"))
        if call_class is None:
            raise self._no_class("call_type", name)
        at, busy = request.get("at"), request.get("busy")
        event = Event(call_class=call_class, at=now if at is None else at, busy=busy or 0)
        if (taken := request.get("taken")) is not None:
            event.taken = taken == "admit"
        if request.get("call_id") is not None:
            for field in ("busy", "busy_by_class", "feedback"):
                if request.get(field) is not None:
                    raise Invalid(
                        f"{field}: not with call_id, which has the service keep the count"
                    )
            event.counted = True
            return event
        if busy is None:
            raise Invalid("busy: required, unless call_id has the service keep the count")
        if request.get("controller") is not None:
            raise Invalid("controller: it goes with call_id")
        if (stage := request.get("feedback")) is not None:
            if len(self.classes) > 2:
                raise Invalid("feedback: this cell's classes need every call reported instead")
            if call_class == self.protected:
                raise Invalid(f"feedback: it goes with new calls, not with {name!r}")
            event.cost, event.sojourn = stage["cost"], stage["sojourn"]
            event.stage_id = decision_number(stage.get("decision_id"))
        if (by_class := request.get("busy_by_class")) is not None:
            event.split = batch.add_split(self._split(by_class, event.busy))
        elif call_class in self.limited:
            raise Invalid(f"busy_by_class: {name!r} has max_units, which needs it or counted calls")
        return event

    def _split(self, by_class: Mapping[str, int], busy: int) -> list[int]:
        split = [0] * SPLIT_COLUMNS
        for name, units in by_class.items():
            if name not in self.classes:
                raise self._no_class("busy_by_class", name)
            split[self.classes[name]] = units
        if sum(split) != busy:
            raise Invalid(f"busy_by_class: adds up to {sum(split)}, but busy is {busy}")
        return split

    def _no_class(self, field: str, name: str) -> Refusal:
        return Invalid(f"{field}: no class {name!r}; this cell has {', '.join(self.classes)}")
