"""The service behind a bridge, and a policy that knows each link."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from guardband_client import Json
from simulator_client.channels.lockstep import START
from simulator_client.lora.radio import PERIOD_SECONDS
from simulator_client.lorawan.devices import ACK_DELAY, SETTING, Settings, Uplinks
from simulator_client.lorawan.loop import REGION, World

_SETTINGS = np.array(list(REGION.settings.values()), SETTING)
_COSTS = np.array([REGION.cost(setting) for setting in REGION.settings.values()])
_COLLISIONS = 0.005  # about what the simulated gateway has
_MARGINS_DB = np.arange(-40, 40, 0.25)


class Bridged:
    """Advice is written after a frame, and used at the next unless it is stale by then."""

    runs = 1

    def __init__(
        self, ask: Callable[[Sequence[Json]], Sequence[Any]], network_id: str, devices: int
    ) -> None:
        self._ask, self._network_id = ask, network_id
        self._advice = np.zeros((1, devices), SETTING)
        self._advised_at = np.full((1, devices), -np.inf)

    def wanted(self, uplinks: Uplinks) -> Settings:
        fresh = uplinks.f_cnt - self._advised_at <= ACK_DELAY
        wanted = np.where(fresh, self._advice, uplinks.settings)
        devices, count = np.flatnonzero(uplinks.forwarded).tolist(), uplinks.heard.size
        rates, snrs = uplinks.settings["rate"][0].tolist(), uplinks.snr[0].tolist()
        requests = [
            {
                "network_id": self._network_id,
                "device_id": f"device-{device}",
                "at": START + (uplinks.f_cnt + device / count) * PERIOD_SECONDS,
                "uplink": {"f_cnt": uplinks.f_cnt, "data_rate": rates[device], "snr": snrs[device]},
            }
            for device in devices
        ]
        if requests:
            answers = self._ask(requests)
            self._advice[0, devices] = [REGION.settings[each["channel"]] for each in answers]
            self._advised_at[0, devices] = uplinks.f_cnt
        return wanted


class Informed:
    """It knows each link's mean and law, and prices energy as the service does.

    Its commands still need a heard frame, and it can't foresee a change.
    """

    runs = 1

    def __init__(self, world: World) -> None:
        self._world, links = world, world.links
        gains = np.sort(links.fading(np.random.default_rng(0), (20_000, world.devices)), axis=0)
        self._faded = np.array([each.searchsorted(-_MARGINS_DB) / len(each) for each in gains.T])

    def wanted(self, uplinks: Uplinks) -> Settings:
        world, links = self._world, self._world.links
        snr = world.mean_snr[uplinks.f_cnt, :, np.newaxis] - 2 * _SETTINGS["power"]
        places = _MARGINS_DB[1:].searchsorted(world.margin_db(snr, _SETTINGS["rate"]))
        faded, copies = np.take_along_axis(self._faded, places, axis=1), _SETTINGS["copies"]
        spoilt = _COLLISIONS + links.interference
        if links.copies_fade_alike:
            loss = faded + (1 - faded) * spoilt**copies
        else:
            loss = (faded + (1 - faded) * spoilt) ** copies
        best: Settings = _SETTINGS[(loss + _COSTS).argmin(axis=1)]
        return best[np.newaxis]
