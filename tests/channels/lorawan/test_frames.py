import numpy as np
import pytest

from tests.support.lorawan import NOON, Network

APPLIED, DUPLICATE, EXPIRED = "applied", "duplicate", "expired"
HOUR = 3_600


def counted(frames):
    """Each frame is a counter, or a counter, seconds since the last event and perhaps a session."""
    network, at, statuses = Network(), NOON, []
    for frame in frames:
        f_cnt, seconds, *session = frame if isinstance(frame, tuple) else (frame, 5)
        at += seconds
        statuses.append(network.hear(f_cnt, at=at, session=(*session, None)[0])[1])
    return network.link()["lost"], statuses


@pytest.mark.parametrize(
    ("frames", "lost", "unusual"),
    [
        pytest.param([7, 8, 12], 3, {}, id="a gap"),
        pytest.param([7, 8, 8, 7, 9], 0, {2: DUPLICATE, 3: DUPLICATE}, id="repeats"),
        pytest.param([7, 10, 8, 8, 11], 1, {3: DUPLICATE}, id="a late frame"),
        pytest.param([9, 6, 7, 10], 1, {}, id="late, and older than the first"),
        pytest.param([500, 600, (510, -HOUR)], 99, {2: EXPIRED}, id="too late"),
        pytest.param([500, 501, 0, 2], 1, {}, id="a reset"),
        pytest.param([3, 4, (0, HOUR), 1, 2, 3, 4, 5], 0, {}, id="a reset soon after another"),
        pytest.param([900, 901, (700, HOUR), 701], 0, {}, id="a reset, first heard late"),
        pytest.param([350, 351, 18, 351, 353], 1, {3: DUPLICATE}, id="a stray event"),
        pytest.param([65_534, 1, 65_535, 2], 1, {}, id="rollover of 16 bits"),
        pytest.param([65_534, 65_537], 2, {}, id="no rollover at 16 bits"),
        pytest.param([2**32 - 2, 1, 2**32 - 1], 1, {}, id="rollover of 32 bits"),
        pytest.param([(500, 1e9), (0, -1e9), 2], 1, {}, id="a reset after a wrong clock"),
        pytest.param([5, 40_000, 40_001], 0, {}, id="a leap past MAX_FCNT_GAP"),
        pytest.param([(5, 5, "a"), (9, 5, "b"), (10, 5, "b")], 0, {}, id="a rejoin"),
        pytest.param([(1, 5, "a"), (1, 5, "b")], 0, {}, id="a rejoin on the same counter"),
        pytest.param(
            [(5, 5, "a"), (7, 5, "a"), (0, 5, "b"), (6, 1, "a"), (8, 1, "a"), (2, 5, "b")],
            1,
            {},
            id="the old session's events overtaken",
        ),
        pytest.param(
            [(5, 5, "b"), (90, -HOUR, "a"), (6, 2 * HOUR, "b")],
            0,
            {1: EXPIRED},
            id="an old session",
        ),
    ],
)
def test_losses_and_statuses(frames, lost, unusual):
    assert counted(frames) == (lost, [unusual.get(n, APPLIED) for n in range(len(frames))])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("start", "modulus"), [(0, 2**32), (65_400, 2**16), (2**32 - 99, 2**32)])
def test_shuffled_and_repeated_frames_lose_only_those_that_never_come(seed, start, modulus):
    rng = np.random.default_rng(seed)
    heard = np.flatnonzero(rng.random(300) < 0.7)
    events = np.concatenate((heard, rng.choice(heard, 80)))
    events = events[(events + rng.uniform(0, 8, len(events))).argsort()]
    lost, statuses = counted(((start + events) % modulus).tolist())
    assert lost == np.ptp(heard) + 1 - len(heard)
    assert (statuses.count(APPLIED), statuses.count(DUPLICATE)) == (len(heard), 80)
