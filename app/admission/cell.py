"""A cell's state from its configuration, across a change of it, and from an earlier version."""

import numpy as np

from app.admission.bounds import bounded_threshold
from app.admission.config import CellConfig
from app.admission.registry import LEARNERS
from app.admission.state import ClassTally, Tally, cell_state, shared_size, tally_size
from app.admission.traffic.estimator import carry_traffic, start_traffic
from app.admission.upgrades import tally_1
from app.kernel.draws import fresh_counter, stream_start
from app.kernel.state import Bytes, LaterVersion, table

# One for each earlier version of the tally. It fills a new cell, and gives the learner's bytes.
_TALLY_UPGRADES = (tally_1.upgrade,)


def versions(algorithm: str) -> tuple[int, int]:
    """Of the tally's layout, and of the learner's."""
    return len(_TALLY_UPGRADES) + 1, LEARNERS[algorithm].version


def state_size(algorithm: str, capacity: int, classes: int) -> int:
    return shared_size(classes) + LEARNERS[algorithm].size(capacity, classes)


def _configure(state: Bytes, config: CellConfig) -> Bytes:
    [tally] = table(Tally, state[: Tally.dtype.itemsize])
    tally.capacity, tally.classes = config.capacity, len(config.classes)
    tally.protected = config.protected_class
    cell = cell_state(state)
    for row, each in zip(cell.classes, config.classes.values(), strict=True):
        row.weight, row.units, row.max_blocking = each.weight, each.units, each.max_blocking or 1
        row.reserved_units, row.always_admit = each.reserved_units, each.always_admit
        row.max_units = -1 if each.max_units is None else each.max_units
    parameters = LEARNERS[config.algorithm].parameters.model_construct(**config.params).vector()
    cell.learner[: parameters.nbytes] = parameters.view(np.uint8)
    return state


def blank_state(config: CellConfig) -> Bytes:
    size = state_size(config.algorithm, config.capacity, len(config.classes))
    state = _configure(np.zeros(size, np.uint8), config)
    start_traffic(cell_state(state))
    return state


def new_cell(config: CellConfig) -> Bytes:
    cell = cell_state(state := blank_state(config))
    cell.tally.rng[0], cell.tally.next_id = stream_start(config.seed), int(fresh_counter())
    cell.tally.stage_id = -1
    LEARNERS[config.algorithm].set_thresholds(cell)
    return state


def class_origins(old: CellConfig, new: CellConfig) -> list[int]:
    """Each new class's old index, or -1. Classes are matched by name."""
    places = {name: index for index, name in enumerate(old.classes)}
    return [places.get(name, -1) for name in new.classes]


def reconfigure(state: Bytes, old: CellConfig, new: CellConfig) -> Bytes:
    """The same cell under another configuration of its algorithm."""
    changed, origins = blank_state(new), class_origins(old, new)
    before, after = cell_state(state), cell_state(changed)
    changed[: tally_size(0)] = state[: tally_size(0)]
    for index, origin in enumerate(origins):
        if origin >= 0:
            table(ClassTally, after.classes)[index] = before.classes[origin]
    _configure(changed, new)
    if new.seed != old.seed:
        after.tally.rng[0] = stream_start(new.seed)
    learner = LEARNERS[new.algorithm]
    carry_traffic(before, after, origins)
    learner.carry(before, after, origins)
    learner.set_thresholds(after)
    for index, row in enumerate(after.classes):
        if origins[index] < 0:
            row.lowest_threshold = row.highest_threshold = bounded_threshold(after, index)
    return changed


def upgraded_cell(stored: bytes, config: CellConfig, stored_versions: tuple[int, int]) -> Bytes:
    """A stored state in today's layout. Raises ValueError if it has the wrong size."""
    (tally_was, learner_was), (tally_is, learner_is) = stored_versions, versions(config.algorithm)
    if tally_was > tally_is or learner_was > learner_is:
        raise LaterVersion
    if stored_versions == (tally_is, learner_is):
        size = state_size(config.algorithm, config.capacity, len(config.classes))
        return np.frombuffer(stored, np.uint8).reshape(size).copy()
    cell = cell_state(state := blank_state(config))
    if tally_was < tally_is:
        learned = _TALLY_UPGRADES[tally_was - 1](stored, cell)
    else:
        end = shared_size(len(config.classes))
        state.data[:end], learned = stored[:end], stored[end:]
    if learner_was < learner_is:
        LEARNERS[config.algorithm].upgrades[learner_was - 1](learned, cell)
    else:
        cell.learner.data[:] = learned
    return state


def taught(state: Bytes, config: CellConfig, teacher: Bytes, its_config: CellConfig) -> Bytes:
    """The same cell and tally, with what another of its algorithm has learned."""
    learned, counts = reconfigure(teacher, its_config, config), tally_size(len(config.classes))
    learned[:counts] = state[:counts]
    cell = cell_state(learned)
    cell.tally.usual_gap = cell.tally.usual_gap or cell_state(teacher).tally.usual_gap
    LEARNERS[config.algorithm].set_thresholds(cell)
    return learned
