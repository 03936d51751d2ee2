"""A device learner on its own, with no service around it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from app.channels import choice_terms
from app.channels.config import NetworkConfig
from app.channels.plan import Plan
from app.channels.ranking import CONFIDENCE, device_rows
from app.channels.requests import FEEDBACK_ONLY, ChooseRequest, FeedbackRequest
from app.contract.refusal import invalid

_CONFIG, _CHOOSE, _FEEDBACK = (
    TypeAdapter[Any](each) for each in (NetworkConfig, ChooseRequest, FeedbackRequest)
)
_NAMES = {"network_id": "bandit", "device_id": "bandit"}


class Bandit:
    """One device in a network of its own. Takes the fields of `PUT /networks/{id}`.

    It refuses what the service refuses, with a `ValueError`.
    """

    def __init__(self, **config: Any) -> None:
        self.plan = Plan(_validated(_CONFIG, config))
        self.pools = self.plan.new_pools()
        self.device = self.plan.new_device("")

    def choose(self, allowed: Sequence[int | str] | None = None) -> int | str:
        fields = {
            "allowed": None if allowed is None else list(map(_plain, allowed)),
            "slot": 0 if self.plan.learner.slotted else None,
        }
        return self.plan.channels[self._step(_validated(_CHOOSE, _NAMES | fields))]

    def observe(
        self,
        channel: int | str,
        acks: int,
        plays: int = 1,
        free: bool | None = None,
        collision: bool | None = None,
    ) -> None:
        fields = {"channel": channel, "free": free, "collision": collision}
        if plays == 1 and acks in (0, 1):
            fields["ack"] = bool(acks)
        else:
            fields |= {"plays": plays, "acks": acks}
        plain = {name: _plain(value) for name, value in fields.items()}
        self._step(_validated(_FEEDBACK, _NAMES | plain) | {FEEDBACK_ONLY: True})

    def status(self) -> dict[str, Any]:
        """What the learner adds to a device's status."""
        plan = self.plan
        return plan.learner.status(
            plan.network(self.pools), plan.device(self.device), plan.channels
        )

    def rows(self, confidence: float = CONFIDENCE) -> list[dict[str, Any]]:
        """The device's table of channels."""
        return device_rows(self.plan, self.pools, self.device, confidence=confidence)

    def _step(self, request: dict[str, Any]) -> int:
        row, arms = choice_terms.read(self.plan, request)
        masks = None
        if arms is not None:
            row.mask, masks = 1, choice_terms.masks(self.plan, [arms])
        rows = bytearray(self.plan.pack_request(row))
        answers, _ = self.plan.step(self.pools, self.device, rows, masks)
        return int(answers["arm"][0])


def _validated(declaration: TypeAdapter[Any], fields: dict[str, Any]) -> Any:
    try:
        return declaration.validate_python(fields)
    except ValidationError as error:
        raise invalid(error) from None


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
