"""A network's configuration, laid out for its learner's kernel."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from app.channels import layout
from app.channels.config import NetworkConfig
from app.channels.learner import Device, Network
from app.channels.registry import LEARNERS, STEPS
from app.channels.step import ANSWER_COLUMNS, REQUEST_COLUMNS
from app.kernel.draws import fresh_counter, stream_start
from app.kernel.jit import Floats, Mask


class Plan:
    def __init__(self, config: NetworkConfig, earlier_channels: Sequence[int | str] = ()) -> None:
        self.config = config
        self.learner = LEARNERS[config.algorithm]
        self.kernel = STEPS[config.algorithm]
        self.channels = list(dict.fromkeys([*earlier_channels, *config.channels]))  # by arm
        self.arm_of = {channel: arm for arm, channel in enumerate(self.channels)}
        self.arms = len(self.channels)
        self.active_arm_of = {channel: self.arm_of[channel] for channel in config.channels}
        self.active_arms = list(self.active_arm_of.values())

        parameters = self.learner.parameters.model_validate(config.params)
        self.shape = self.learner.shape(parameters)
        self.device_words = layout.device_words(self.arms, self.shape)
        self.pool_words = layout.pool_words(self.arms, self.shape)
        self.board_words = self.arms * (1 + self.shape.board_per_arm)

        self._params = parameters.vector()
        self._sizes = np.array(self.shape, dtype=np.int64)
        self._table = np.zeros((3, self.arms))
        self._table[layout.ACTIVE, self.active_arms] = 1
        self._table[layout.COST, self.active_arms] = config.costs or 0
        self._table[layout.MARGIN] = np.nan
        self._table[layout.MARGIN, self.active_arms] = config.margins() or np.nan
        self.all_active: Mask = self._table[layout.ACTIVE : layout.ACTIVE + 1] > 0
        self.no_board = np.zeros((1, self.board_words))

    def new_device(self, device_id: str) -> Floats:
        words = np.zeros(self.device_words)
        words[layout.NEXT_ID] = fresh_counter()
        words[layout.RNG] = stream_start(self.config.seed, device_id)
        return words

    def step(
        self, pools: Floats, devices: Floats, requests: Floats, masks: Mask, boards: Floats
    ) -> tuple[NDArray[np.int64], Floats]:
        """Run requests, changing pool, devices and boards in place. Gives answers and news."""
        news = np.zeros(self.pool_words)
        answers = np.empty((len(requests), ANSWER_COLUMNS), np.int64)
        narrow = devices.view(np.float32)
        network = (self._params, self._table, self._sizes, pools, news)
        self.kernel(*network, devices, narrow, masks, boards, requests, answers)
        return answers, news

    def network(self, pools: Floats) -> Network:
        """The network as its learner sees it, with all the news in `pools` taken in."""
        merged = pools.copy()
        nobody, nothing = np.empty((0, self.device_words)), np.empty((0, REQUEST_COLUMNS))
        _, news = self.step(merged, nobody, nothing, self.all_active, self.no_board)
        return layout.network_view(self._params, self._table, self.shape, merged[0], news)

    def device(self, words: Floats) -> Device:
        widened = layout.narrow_part(words, self.arms, self.shape).astype(np.float64)
        return layout.device_view(words, widened, self.arms, self.shape, 1.0)
