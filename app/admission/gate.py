"""A cell learner on its own, with no service around it."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from app.admission.cell import feedback_class, new_cell, reconfigure
from app.admission.config import CellConfig
from app.admission.registry import STEPS
from app.admission.status import status
from app.admission.step import ADMIT, ANSWER_COLUMNS
from app.contract import limits
from app.contract.feedback import NO_DECISION
from app.kernel.parameters import NeedsReset


class Gate:
    """One cell. Takes the fields of `PUT /cells/{id}`."""

    def __init__(self, **config: Any) -> None:
        self.config = CellConfig(**config)
        self.words = new_cell(self.config)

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
        names = list(self.config.classes)
        if call_type not in names:
            raise ValueError(f"call_type: {call_type!r} is none of {names}")
        if busy < 0:
            raise ValueError("busy: can't be negative")
        if feedback and names.index(call_type) != feedback_class(self.config):
            raise ValueError("feedback: only on new calls, in a cell of at most two classes")
        splits = np.zeros((1, limits.CLASSES))
        for name, units in (busy_by_class or {}).items():
            splits[0, names.index(name)] = units
        call = [
            *(0, len(self.words), names.index(call_type), busy),
            time.time() if at is None else at,
            -1 if taken is None else taken,
            -1 if busy_by_class is None else 0,
            *(feedback or (-1, -1)),
            NO_DECISION,
        ]
        answers = np.zeros((1, ANSWER_COLUMNS), np.int64)
        STEPS[self.config.algorithm](self.words, np.array([call], np.float64), splits, answers)
        return bool(answers[0, ADMIT])

    def change(self, **fields: Any) -> None:
        """Replace these fields of the configuration, keeping what was learned."""
        config = CellConfig(**self.config.model_dump() | fields)
        if config.algorithm != self.config.algorithm:
            raise NeedsReset("algorithm: another one needs a new Gate")
        self.words, self.config = reconfigure(self.words, self.config, config), config

    def status(self) -> dict[str, Any]:
        return status(self.config, self.words)
