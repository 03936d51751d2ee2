"""A layout may change only with its version, and each new version brings an upgrade."""

import pytest
from xxhash import xxh32_hexdigest

from app.admission.cell import versions
from app.admission.registry import LEARNERS
from app.admission.state import ClassTally, Tally
from app.admission.traffic.state import layout

# Add a line for a new version. Never change the line of one that has been released.
LAYOUTS = {
    ("tally", 2): "856ea08c",
    ("fitted", 2): "4c2be3fd",
    ("imaq", 2): "a53e3325",
    ("guard", 1): "41bc04b8",
    ("complete-sharing", 1): "a102174e",
}


def fingerprint(parts):
    return xxh32_hexdigest(repr([(kind.dtype.descr, count) for kind, count in parts]).encode())


def test_the_tally_is_laid_out_as_its_version_says():
    version, _ = versions("guard")
    assert fingerprint([(Tally, 1), (ClassTally, 3), *layout(3)]) == LAYOUTS["tally", version]


@pytest.mark.parametrize("name", LEARNERS)
def test_a_learner_is_laid_out_as_its_version_says(name):
    learner = LEARNERS[name]
    parts = [(learner.parameters, 1), *learner.layout(20, 3)]
    assert fingerprint(parts) == LAYOUTS[name, learner.version]
