"""A cell learner on its own, with no service around it."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from app.admission.batch import Batch
from app.admission.cell import new_cell, reconfigure
from app.admission.config import CellConfig
from app.admission.requests import AdmitRequest
from app.admission.schema import CallSchema
from app.admission.status import status
from app.contract.refusal import invalid
from app.kernel.parameters import NeedsReset

_REQUEST = TypeAdapter(AdmitRequest)


class Gate:
    """One cell. Takes the fields of `PUT /cells/{id}`."""

    def __init__(self, **config: Any) -> None:
        self.config = CellConfig(**config)
        self.state, self._schema = new_cell(self.config), CallSchema.of(self.config)

    def admit(
        self,
        busy: int,
        call_type: str = "new",
        at: float | None = None,
        feedback: tuple[float, float] | None = None,
        taken: bool | None = None,
        busy_by_class: Mapping[str, int] | None = None,
    ) -> bool:
        """As `POST /admit`. `feedback` is (cost, sojourn), and `taken` is true to admit."""
        fields = {
            "cell_id": "gate",
            "busy": busy,
            "call_type": call_type,
            "at": at,
            "feedback": feedback and dict(zip(("cost", "sojourn"), feedback, strict=True)),
            "taken": None if taken is None else "admit" if taken else "reject",
            "busy_by_class": busy_by_class and dict(busy_by_class),
        }
        try:
            request = _REQUEST.validate_json(to_json(fields, fallback=np.generic.item))
        except ValidationError as error:
            raise invalid(error) from None
        batch = Batch()
        batch.add_cell(self.state.tobytes())
        batch.add(self.config.algorithm, 0, self._schema.arrival(request, time.time(), batch))
        [(_, decisions)] = batch.run()
        self.state = np.frombuffer(batch.state(0), np.uint8)
        return bool(decisions["admit"][0])

    def change(self, **fields: Any) -> None:
        """Replace these fields of the configuration, keeping what was learned."""
        config = CellConfig(**self.config.model_dump() | fields)
        if config.algorithm != self.config.algorithm:
            raise NeedsReset("algorithm: another one needs a new Gate")
        self.state = reconfigure(self.state, self.config, config)
        self.config, self._schema = config, CallSchema.of(config)

    def status(self) -> dict[str, Any]:
        return status(self.config, self.state)
