"""Upgrades the link learner's state from the first release. Nothing here may follow live constants.

Version 1 had each of its models twice, with rare jumps and with frequent ones.
"""

import numpy as np

from app.channels.state import Fields

_MODELS = (3, 2, 2)  # fading, jumps, ceiling


def upgrade_device(old: Fields) -> Fields:
    posterior = np.maximum(old.own["votes"] + 1 / 12, 1e-9).reshape(*_MODELS, 1)
    grids = (posterior * old.own["path_loss"].reshape(*_MODELS, -1)).sum(axis=1)
    merged = posterior.sum(axis=1)
    learned = {"votes": merged.ravel() - 1 / 6, "path_loss": (grids / merged).reshape(6, -1)}
    return Fields(old.own | learned, old.arms)


def upgrade_pool(old: Fields) -> Fields:
    return Fields(
        old.own | {"votes": old.own["votes"].reshape(_MODELS).max(axis=1).ravel()}, old.arms
    )
