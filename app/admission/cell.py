"""A cell's words from its configuration, and across a change of it."""

import numpy as np

from app.admission.config import CellConfig
from app.admission.layout import (
    CAP,
    CAPACITY,
    NEXT_ID,
    OFFERED,
    PROTECTED,
    RNG,
    STAGE_ID,
    THRESHOLDS,
    cell_view,
    common_words,
)
from app.admission.registry import LEARNERS
from app.kernel.draws import fresh_counter, stream_start
from app.kernel.jit import Floats


def protected_class(config: CellConfig) -> int:
    """The class that plays the paper's handoffs, or -1 in a cell of one class."""
    names = list(config.classes)
    if len(names) == 1:
        return -1
    if len(names) == 2 and "new" in names:
        return 1 - names.index("new")
    if len(names) == 2 and "handoff" in names:
        return names.index("handoff")
    worth = [(each.weight / each.units, name) for name, each in config.classes.items()]
    return worth.index(max(worth))


def feedback_class(config: CellConfig) -> int | None:
    """The class that plays the paper's new calls, and so may carry feedback."""
    if len(config.classes) > 2:
        return None
    return 1 if protected_class(config) == 0 else 0


def _configured(config: CellConfig) -> Floats:
    learner, classes = LEARNERS[config.algorithm], len(config.classes)
    parameters = learner.parameters.model_construct(**config.params).vector()
    words = np.zeros(
        common_words(classes) + len(parameters) + learner.words(config.capacity, classes)
    )
    words[0] = classes
    cell = cell_view(words)
    cell.tally[CAPACITY], cell.tally[PROTECTED] = config.capacity, protected_class(config)
    cell.tally[RNG], cell.tally[NEXT_ID] = stream_start(config.seed), fresh_counter()
    cell.tally[STAGE_ID] = -1
    cell.classes[:, : CAP + 1] = [
        (each.weight, each.units, each.max_blocking or 1) for each in config.classes.values()
    ]
    cell.own[: len(parameters)] = parameters
    return words


def new_cell(config: CellConfig) -> Floats:
    words = _configured(config)
    LEARNERS[config.algorithm].set_thresholds(cell_view(words))
    return words


def reconfigure(words: Floats, old: CellConfig, new: CellConfig) -> Floats:
    """The same cell under another configuration of its algorithm. Classes are matched by name."""
    changed = _configured(new)
    before, after = cell_view(words), cell_view(changed)
    kept = RNG if new.seed == old.seed else NEXT_ID
    after.tally[kept:] = before.tally[kept:]
    places = {name: index for index, name in enumerate(old.classes)}
    origins = [places.get(name, -1) for name in new.classes]
    for index, origin in enumerate(origins):
        if origin >= 0:
            after.classes[index, OFFERED:] = before.classes[origin, OFFERED:]
    learner = LEARNERS[new.algorithm]
    learner.carry(before, after, origins)
    learner.set_thresholds(after)
    return changed


def policy_words(classes: int) -> int:
    """How many of a cell's first words `advice` needs."""
    return THRESHOLDS + classes


def advice(head: Floats, call_class: int, busy: int) -> bool:
    return bool(busy < head[THRESHOLDS + call_class])
