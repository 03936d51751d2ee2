import numpy as np
import pytest

from app.channels.bandit import Bandit
from app.channels.lora import SETTINGS
from app.channels.ranking import credible_interval, fallback_order, network_rows, only_successes
from tests.support.fleet import Fleet


def after(*reports, algorithm="thompson", **config):
    bandit = Bandit(channels=[11, 12, 13], algorithm=algorithm, **config)
    for channel, plays, acks in reports:
        bandit.observe(channel, acks, plays)
    return bandit


def network_table(bandit, **options):
    return network_rows(bandit.plan, bandit.plan.network(bandit.pools), **options)


def blacklist(rows):
    return [row["channel"] for row in rows if row["blacklisted"]]


both_tables = pytest.mark.parametrize("table", [Bandit.rows, network_table])


@pytest.mark.parametrize("confidence", [0.5, 0.95, 0.999])
@pytest.mark.parametrize(("a", "b"), [(1, 1), (1, 6), (30, 1), (3, 8), (900, 100), (1, 1e6)])
def test_the_interval_is_within_a_point_of_the_beta_quantiles(a, b, confidence):
    draws = np.random.default_rng(1).beta(a, b, 400_000)
    expected = np.quantile(draws, [(1 - confidence) / 2, (1 + confidence) / 2])
    interval = credible_interval(np.array([a]), np.array([b]), confidence)
    assert np.concatenate(interval) == pytest.approx(expected, abs=0.015)


@both_tables
def test_rows_rank_by_estimate_less_cost_with_ties_in_order(table):
    rows = table(after((11, 8, 8), costs=[0.6, 0, 0]))
    assert [(row["channel"], row["plays"], row["rank"]) for row in rows] == [
        (11, 8, 3),
        (12, 0, 1),
        (13, 0, 2),
    ]
    assert [row["estimate"] for row in rows] == pytest.approx([0.9, 0.5, 0.5])


@both_tables
def test_only_a_channel_shown_to_be_worse_is_blacklisted(table):
    assert blacklist(table(after((11, 100, 90), (12, 30, 6), (13, 1, 0)))) == [12]


@both_tables
def test_more_confidence_takes_more_evidence(table):
    bandit = after((11, 30, 27), (12, 10, 2))
    assert blacklist(table(bandit, confidence=0.9)) == [12]
    assert blacklist(table(bandit, confidence=0.9999)) == []


@both_tables
def test_channels_that_are_all_dead_or_nearly_equal_stay_off_the_list(table):
    assert blacklist(table(after(*[(channel, 200, 0) for channel in (11, 12, 13)]))) == []
    assert blacklist(table(after((11, 1_000_000, 900_000), (12, 1_000_000, 880_000)))) == []


@both_tables
@pytest.mark.parametrize("algorithm", ["thompson", "sw-ucb", "stsba"])
def test_a_channel_that_recovers_returns(table, algorithm):
    bandit = after(*[(11, 20, 19), (12, 20, 0)] * 100, algorithm=algorithm)
    assert blacklist(table(bandit)) == [12]
    for channel in [11, 12] * 50:
        bandit.observe(channel, 19, plays=20)
    assert blacklist(table(bandit)) == []


@both_tables
def test_a_channel_that_nobody_plays_returns_but_keeps_its_rank(table):
    bandit = after((11, 100, 90), (12, 20, 0))
    assert blacklist(table(bandit)) == [12]
    for _ in range(100):
        bandit.observe(11, 900, plays=1_000)
    assert blacklist(table(bandit)) == []
    assert [row["rank"] for row in table(bandit)] == [1, 3, 2]


@pytest.mark.parametrize(
    ("plays", "acks", "flagged"), [(5, 5, False), (500, 499, False), (500, 500, True)]
)
def test_much_feedback_without_a_loss_is_flagged(plays, acks, flagged):
    bandit = after((11, plays, acks))
    assert only_successes(bandit.plan.network(bandit.pools)) is flagged


HEALTHY = np.append(np.linspace(0.6, 0.9, 15), 0.97)
JAMMED = np.append(HEALTHY[:15], 0.05)


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("algorithm", ["adaptive", "thompson", "stsba", "random"])
@pytest.mark.parametrize(("devices", "batch"), [(40, 1_000), (5, 1)])
def test_a_jammed_channel_is_listed_soon_and_stays_last(algorithm, devices, batch, seed):
    fleet = Fleet(devices, 16, seed=seed, algorithm=algorithm)
    fleet.run(HEALTHY, 120 * 40 // devices)
    fleet.batch, hops = batch, 16 if algorithm == "random" else 1
    for rounds in (10 * hops, 110):
        fleet.run(JAMMED, rounds)
        fleet.batch, rows = 1_000, fleet.rows()
        assert (rows[15]["blacklisted"], rows[15]["rank"]) == (True, 16)
        assert fallback_order(fleet.plan, fleet.plan.network(fleet.pools))[-1] == 15
        assert rows[15]["reason"].startswith("delivers at most")
        if algorithm == "adaptive":
            assert fleet.rows(0)[15]["blacklisted"]
        assert not any(row["blacklisted"] for row in rows[:15] if row["share"] > 0.25)


def test_no_setting_in_use_is_listed_where_devices_differ():
    fleet, budgets = Fleet(60, preset="lora-eu868"), [each.budget_db for each in SETTINGS.values()]
    losses = np.repeat([110, 135, 145], 20)[:, np.newaxis]
    fleet.run(1 / (1 + np.exp((losses - budgets) / 2)), 150)
    rows = fleet.rows()
    used = [row for row in rows if row["share"] > 0.05]
    assert sum(row["share"] for row in used) > 0.7
    assert max(row["cost"] for row in used) > 0.1
    assert blacklist(used + [row for row in rows if row["evidence_at"] is None]) == []
    assert budgets[fallback_order(fleet.plan, fleet.plan.network(fleet.pools))[0]] > 145


def test_each_devices_own_best_channel_stays_off_the_list():
    fleet, delivery = Fleet(40, 4), np.tile([0.95, 0.1, 0.1, 0.05], (40, 1))
    delivery[:4] = 0.1, 0.6, 0.1, 0.05
    fleet.run(delivery, 150)
    assert blacklist(fleet.rows()) == [2, 3]


def test_one_huge_report_does_not_outweigh_later_ones():
    bandit = after((11, 1_000_000, 970_000), *[(12, 1, 1), (11, 1, 0)] * 10)
    rows = network_table(bandit)
    assert (blacklist(rows), rows[0]["rank"]) == ([11], 3)


def test_the_tables_say_what_is_in_use_and_when_it_was_heard(client, name):
    client.put_network(name, channels=[1, 2, 3], costs=[0, 0.1, 0])
    for device, channel, at in [("a", 2, 600), ("a", 1, 1_200), ("b", 1, 1_260), ("c", 2, 1_320)]:
        client.feedback(name, device, channel=channel, ack=True, at=at)
    client.delete("networks", name, "devices", "b")

    def columns(*route, names):
        rows = client.get("networks", name, *route, "channels")
        return [[row[each] for row in rows] for each in names.split()]

    assert columns(names="devices cost evidence_at") == [
        [1, 1, 0],
        [0, 0.1, 0],
        [1_260, 1_320, None],
    ]
    assert columns(names="share") == [pytest.approx([0.5, 0.5, 0], abs=0.01)]
    assert columns("devices", "a", names="in_use evidence_at") == [
        [True, False, False],
        [1_200, 600, None],
    ]


def test_one_far_future_time_does_not_move_the_networks_clock(client, name):
    def times_after(at):
        client.feedback(name, "d", channel=1, ack=True, at=at)
        status = client.get("networks", name)
        return {status["updated_at"], status["last_feedback_at"]}

    client.put_network(name, channels=[1])
    times = [times_after(at) for at in (1_000, 9e10, 1_060, 5e9, 5e9 + 1)]
    assert times == [{1_000}, {1_000}, {1_060}, {1_060}, {5e9 + 1}]
