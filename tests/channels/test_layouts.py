"""A layout that changes without its version would misread what is stored."""

import zlib

import pytest

from app.channels.learner import Seat
from app.channels.learners.switching.sw_ucb import Play
from app.channels.registry import EVERY_LEARNER
from app.channels.state import DeviceArm, DeviceState, Fields, Layout
from app.kernel.state import Float32, LaterVersion

# For each learner, the version and fingerprint of its device's layout, then of its pool's.
LAYOUTS = {
    "adaptive": [(2, 1033852254), (2, 2293958598)],
    "thompson": [(1, 544546953), (1, 2246618085)],
    "ucb": [(1, 544546953), (1, 2246618085)],
    "kl-ucb": [(1, 544546953), (1, 2246618085)],
    "exp3": [(1, 2733231135), (1, 2246618085)],
    "successive-elimination": [(1, 2362742376), (1, 2246618085)],
    "sw-ucb": [(1, 544546953), (1, 2246618085)],
    "sts": [(1, 3485977491), (1, 2246618085)],
    "stsba": [(1, 3485977491), (1, 2246618085)],
    "musical-chairs": [(1, 3334919864), (1, 2246618085)],
    "mc-top-n": [(1, 911054928), (1, 2246618085)],
    "coordinated": [(1, 949707544), (1, 3227479627)],
    "random": [(1, 544546953), (1, 2246618085)],
    "lorawan": [(1, 1848541555), (1, 3020267506)],
    "link": [(2, 3389379327), (2, 623736988)],
}


def fingerprint(*records):
    return zlib.crc32(repr([each.dtype.descr for each in records]).encode())


def layouts(learner):
    return [
        (each.version, fingerprint(each.own, each.arm)) for each in (learner.device, learner.pool)
    ]


@pytest.mark.parametrize("name", EVERY_LEARNER)
def test_a_layout_changes_only_with_its_version(name):
    assert layouts(EVERY_LEARNER[name]) == LAYOUTS[name], "see Layout, then note it here"


def test_seats_and_windows_change_only_with_the_format():
    assert fingerprint(Seat, Play) == 2173503153


@pytest.mark.parametrize("name", EVERY_LEARNER)
def test_a_pool_is_all_float64(name):
    def kinds(dtype):
        return (
            set().union(*(kinds(dtype[n].base) for n in dtype.names))
            if dtype.names
            else {dtype.str}
        )

    pool = EVERY_LEARNER[name].pool
    assert kinds(pool.own.dtype) | kinds(pool.arm.dtype) == {"<f8"}


def test_an_earlier_version_is_upgraded_as_it_is_read_and_a_later_one_is_refused():
    class Arm(DeviceArm):
        losses: Float32

    def count_losses(old):
        return Fields(old.own, old.arms | {"losses": old.arms["plays"] - old.arms["acks"]})

    first = Layout(DeviceState, DeviceArm)
    second = Layout(DeviceState, Arm, (count_losses,), {1: first})
    stored = first.write(Fields({"seen_at": 7}, {"plays": [5], "acks": [2]}), 1, first.size(1))
    stored = second.write(second.read(stored, 1, 1), 2, second.size(2))
    fields = second.read(stored, 2, 2)
    assert (fields.own["seen_at"], fields.arms["losses"].tolist()) == (7, [3, 0])
    with pytest.raises(LaterVersion):
        first.read(stored, 2, 2)
