import math

import pytest

from app.channels.learners.confidence import kl_bound, root_bound


def test_ucb_indexes_match_the_worked_example():
    level = 4 * math.log(6)
    assert root_bound(1, 0, level) == pytest.approx(1.893, abs=1e-3)
    assert root_bound(5, 5, level) == pytest.approx(1.847, abs=1e-3)


@pytest.mark.parametrize(("plays", "acks"), [(1, 0), (2, 1), (10, 9), (500, 3), (1e9, 4e8)])
@pytest.mark.parametrize("level", [0.7, 5, 14])
def test_the_kl_bound_is_where_the_divergence_meets_the_level(plays, acks, level):
    p, q = acks / plays, kl_bound(plays, acks, level)
    divergence = sum(x * math.log(x / y) for x, y in [(p, q), (1 - p, 1 - q)] if x)
    assert q > p
    assert plays * divergence == pytest.approx(level, rel=1e-3)
