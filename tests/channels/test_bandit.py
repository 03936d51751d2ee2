import numpy as np
import pytest

from app.channels.bandit import Bandit
from guardband_client import Refused

REPORTS = [
    {"channel": 11, "acks": 17},
    {"channel": 11, "acks": -1},
    {"channel": 11, "acks": 0, "plays": 0},
    {"channel": 11, "acks": 0.5},
    {"channel": 11, "acks": 0, "plays": 10**7},
    {"channel": "11", "acks": 1},
    {"channel": 11, "acks": 1, "plays": 2, "free": True},
]


def refusal_of(call, **fields):
    with pytest.raises((ValueError, Refused)) as caught:
        call(**fields)
    return str(caught.value)


@pytest.mark.parametrize("report", REPORTS, ids=str)
def test_it_refuses_a_report_in_the_words_of_the_service(client, name, report):
    client.put_network(name, channels=[11, 12])
    bandit = Bandit(channels=[11, 12])
    over_http = refusal_of(client.feedback, network_id=name, device_id="d", **{"plays": 1} | report)
    assert over_http.endswith(refusal_of(bandit.observe, **report))
    assert [row["plays"] for row in bandit.rows()] == [0, 0]


@pytest.mark.parametrize("allowed", [[], [13], [11, 13]])
def test_it_refuses_channels_that_it_does_not_have(allowed):
    assert refusal_of(Bandit(channels=[11, 12]).choose, allowed=allowed).startswith("allowed:")


def test_it_takes_numpy_scalars():
    bandit = Bandit(channels=[11, 12])
    bandit.observe(np.int64(12), np.int64(3), np.int64(4))
    bandit.observe(12, np.True_)
    assert bandit.choose(np.array([12])) == 12
    assert (bandit.rows()[1]["plays"], bandit.rows()[1]["acks"]) == (5, 4)
