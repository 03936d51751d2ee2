"""Upgrades `adaptive`'s state from the first release. Nothing here may follow live constants.

Version 1 kept the runs' weights under each of six hazards: 2e-5, 4e-4, 3e-3, 1.5e-2, and 1e-4 with
shocks to every channel and to the one in use. Version 2 votes on hazard and scope apart.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from app.channels.state import Fields


def _split(old: Any, either: Callable[[Any], Any]) -> dict[str, Any]:
    return {
        "hazard": np.array([old[0], either(old[4:]), old[1], old[2], old[3]]),
        "scope": np.array([either(old[:4]), old[5], old[4]]),
    }


def upgrade_device(old: Fields) -> Fields:
    own, arms = dict(old.own), dict(old.arms)
    posterior = np.maximum(own["votes"]["hazard"] + 1 / 6, 1e-3)
    votes = {name: p / p.sum() - 1 / len(p) for name, p in _split(posterior, np.mean).items()}
    own["votes"] = own["votes"] | votes
    own["clock"] = clock = int(arms["plays"].sum())
    own["shocked_at"] = max(clock - int(own.pop("since_shock")), 0)
    own["shocked_arm"] = own.pop("last_arm")

    weights = arms.pop("run_weights").astype(np.float64) + 1e-30
    old_run, new_run = (posterior @ weights).T
    arms["new_share"] = new_run / (old_run + new_run)
    held = weights.sum(axis=2)
    idle = np.clip(np.log(held[:, 0] / held[:, 1]) / (4e-4 - 2e-5), 0, clock)
    arms["played_at"] = (clock - idle.astype(np.int64)) % 2**32
    units = 32 * 1_000 / np.maximum(arms["new_plays"], 1_000)
    arms["new_plays"], arms["new_acks"] = arms["new_plays"] * units, arms["new_acks"] * units
    return Fields(own, arms)


def upgrade_pool(old: Fields) -> Fields:
    own = dict(old.own)
    if "votes" in own:
        own["votes"] = own["votes"] | _split(own["votes"]["hazard"], np.max)
    return Fields(own, {name: each for name, each in old.arms.items() if "late_" not in name})
