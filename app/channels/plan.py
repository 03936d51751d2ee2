"""A network's configuration, laid out for its learner's kernel."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.channels.config import NetworkConfig
from app.channels.learner import Belief, Channel, Device, Network, Seat
from app.channels.lorawan.regions import REGIONS
from app.channels.registry import EVERY_LEARNER, STEPS, learner_name
from app.channels.request_row import NO_CHOICE
from app.channels.state import DeviceState, PoolState
from app.channels.step import device_in, pool_in
from app.kernel.draws import fresh_counter, stream_start
from app.kernel.jit import Floats, Mask
from app.kernel.state import Buffer, Bytes, packer, table


def updated_at(pool: Floats) -> float:
    return float(np.frombuffer(pool, PoolState.dtype, 1)["updated_at"][0])


class Plan:
    def __init__(self, config: NetworkConfig, earlier_channels: Sequence[int | str] = ()) -> None:
        self.config = config
        self.learner_name = learner_name(config.algorithm, config.preset)
        self.learner = learner = EVERY_LEARNER[self.learner_name]
        self.kernel = STEPS[self.learner_name]
        self.pack_request = packer(learner.request_row)
        self.region = REGIONS.get(config.preset or "")
        self.settings = self.region and [each.fields() for each in self.region.settings.values()]
        self.channels = list(dict.fromkeys([*earlier_channels, *config.channels]))  # by arm
        self.arm_of = {channel: arm for arm, channel in enumerate(self.channels)}
        self.arms = arms = len(self.channels)
        self.active_arm_of = {channel: self.arm_of[channel] for channel in config.channels}
        self.active_arms = list(self.active_arm_of.values())

        parameters = learner.parameters.model_validate(config.params)
        rest = learner.rest_bytes(parameters) if learner.rest_bytes else 0
        self.device_size = learner.device.size(arms) + rest
        self.pool_words = learner.pool.size(arms) // 8

        self.all_active: Mask = np.zeros((1, arms), np.bool_)
        self.all_active[0, self.active_arms] = True
        self._params = table(
            learner.parameter_record, parameters.vector().tobytes() or bytes(8)
        ).copy()
        self._terms = np.zeros(arms, Channel.dtype)
        self._terms["cost"][self.active_arms] = config.costs or 0
        self._terms["margin"] = np.nan
        self._terms["margin"][self.active_arms] = config.margins() or np.nan
        # A kernel holds the interpreter's lock, so all calls can share its scratch space.
        self._scratch = np.zeros(1, learner.scratch.dtype)
        learner.prepare(self._scratch[0], config)
        self._fixed = (self._scratch, np.zeros(arms), np.zeros((2, arms), np.bool_))
        self._beliefs = np.zeros(arms, Belief.dtype)
        self._no_board = self.new_boards(1)

    def new_device(self, device_id: str) -> bytearray:
        stored = bytearray(self.device_size)
        state = np.frombuffer(stored, DeviceState.dtype, 1)
        state["next_decision"] = fresh_counter()
        state["rng"] = stream_start(self.config.seed, device_id)
        return stored

    def new_pools(self) -> Floats:
        return np.zeros((1, self.pool_words))

    def new_boards(self, slots: int) -> NDArray[Any]:
        return np.zeros(slots * self.arms, Seat.dtype)

    def step(
        self,
        pools: Floats,
        devices: Buffer,
        requests: Buffer,
        masks: Mask | None = None,
        boards: NDArray[Any] | None = None,
        now: float = 0.0,
        beliefs: NDArray[Any] | None = None,
    ) -> tuple[NDArray[Any], Floats]:
        """Run rows of requests, changing all in place. Gives the answers, and the pool's delta."""
        rows, delta = table(self.learner.request_row, requests), np.zeros(self.pool_words)
        answers = np.zeros(len(rows), self.learner.answer_row.dtype)
        if boards is None:
            boards = self.new_boards(1) if self.learner.slotted else self._no_board
        self.kernel(
            self._params,
            self._terms,
            self._beliefs if beliefs is None else beliefs,
            *self._fixed,
            pools,
            delta,
            np.frombuffer(devices, np.uint8).reshape(-1, self.device_size),
            self.all_active if masks is None else masks,
            boards,
            rows,
            answers,
            now,
        )
        return answers, delta

    def network(self, pools: Floats, device: Buffer | None = None) -> Network[Any, Any, Any]:
        """The network with all deltas merged, and with the beliefs of `device` if one is given."""
        merged, beliefs = pools.copy(), np.zeros(self.arms, Belief.dtype)
        self.step(merged, bytearray(), bytearray())
        if device is not None:
            wanted = self.learner.request_row(mask=NO_CHOICE, wants_beliefs=True)
            copies = merged[:1].copy(), bytearray(device), bytearray(self.pack_request(wanted))
            self.step(*copies, beliefs=beliefs)
        pool = pool_in(merged[0], self.learner.pool.own, self.learner.pool.arm, self.arms)
        return Network(self._params[0], self.all_active[0], self._terms, pool, beliefs, None)

    def device(self, stored: Buffer) -> Device[Any, Any]:
        layout = self.learner.device
        data: Bytes = np.frombuffer(stored, np.uint8)
        return device_in(data, layout.own, layout.arm, self.arms)
