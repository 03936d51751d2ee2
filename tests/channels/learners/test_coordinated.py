import numpy as np

from tests.support.fleet import Fleet, request_rows

VACANCY = np.linspace(0.9, 0.1, 9)


def serve(slots):
    """Each slot lists its devices in the order they ask. Gives their delivery, and the loss."""
    count, rng = 1 + max(map(max, slots)), np.random.default_rng(1)
    fleet = Fleet(count, 9, algorithm="coordinated")
    requests = request_rows(count, device=range(count), tag=range(1, count + 1))
    given, losses = [[] for _ in range(count)], []
    for asking in slots:
        board, arms = fleet.plan.new_boards(1), []
        for device in asking:
            answers, _ = fleet.plan.step(
                fleet.pools, fleet.devices, requests[[device]], None, board
            )
            arms.append(arm := answers["arm"][0])
            request = requests[device]
            request.arm, request.plays, request.acks = arm, 1, rng.random() < VACANCY[arm]
            given[device].append(VACANCY[arm])
        assert len(set(arms)) == len(arms)
        losses.append(VACANCY[: len(arms)].mean() - VACANCY[arms].mean())
    return np.array([np.mean(each) for each in given]), np.mean(losses[len(losses) // 2 :])


def test_devices_that_always_ask_in_one_order_share_the_best_channels_evenly():
    delivery, loss = serve([[0, 1, 2]] * 1_500)
    assert np.ptp(delivery) < 0.02
    assert loss < 0.02


def test_it_follows_a_change_in_the_number_of_devices():
    delivery, loss = serve([[0, 1, 2, 3, 4]] * 700 + [[5, 6]] * 800)
    assert abs(delivery[5] - delivery[6]) < 0.02
    assert loss < 0.02


def test_devices_that_come_and_go_lose_little_to_fairness():
    rng = np.random.default_rng(1)
    delivery, loss = serve([rng.permutation(6)[: rng.integers(1, 7)] for _ in range(1_500)])
    assert np.ptp(delivery) < 0.03
    assert loss < 0.03
