from typing import Annotated

import numpy as np
import pytest

from app.kernel.jit import Floats, Kernel
from app.kernel.state import (
    Float32,
    Int16,
    LaterVersion,
    Record,
    copy_fields,
    packer,
    rows,
    size,
    table,
    upgraded,
    view,
)


class Run(Record):
    plays: Float32
    weights: Annotated[Floats, np.float32, 3]


class Head(Record):
    arms: Int16
    best: Run
    total: float


class Play(Record):
    arm: Int16
    weight: float = 1
    counted: bool = True


def play(stored, plays):
    head = view(Head, stored, 0)
    runs = rows(Run, stored, size(Head), head.arms)
    for each in plays:
        runs[each.arm].plays += each.counted
        runs[each.arm].weights[2] += each.weight
        head.best.weights[0] = each.arm
        head.total += each.weight


@pytest.mark.parametrize("run", [play, Kernel(play, "u1[::1]", Play)], ids=["python", "kernel"])
def test_fields_are_changed_in_place_by_name(run):
    stored = np.zeros(size(Head) + 2 * size(Run), np.uint8)
    view(Head, stored, 0).arms = 2
    plays = [Play(arm=0), Play(arm=1, weight=2.5), Play(arm=1, counted=False)]
    run(stored, table(Play, bytearray().join(map(packer(Play), plays))))
    runs = table(Run, stored[size(Head) :])
    assert runs["plays"].tolist() == [1, 1]
    assert runs["weights"][:, 2].tolist() == [1, 3.5]
    assert (view(Head, stored, 0).total, view(Head, stored, 0).best.weights[0]) == (4.5, 1)


def test_fields_carry_over_by_name_wherever_they_lie():
    class Later(Record):
        losses: int
        plays: float

    old, new = np.zeros(2, Run.dtype), np.zeros(2, Later.dtype)
    old["plays"] = 3, 4
    copy_fields(old, new)
    assert new.tolist() == [(0, 3), (0, 4)]


def test_each_version_goes_through_the_upgrades_that_it_lacks():
    upgrades = [lambda state: [*state, 2], lambda state: [*state, 3]]
    assert [upgraded([n], n, upgrades) for n in (1, 2, 3)] == [[1, 2, 3], [2, 3], [3]]
    with pytest.raises(LaterVersion):
        upgraded([4], 4, upgrades)
