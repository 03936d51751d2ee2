"""What every registered learner must do."""

import json

import numpy as np
import pytest

from app.channels.bandit import Bandit
from app.channels.registry import LEARNERS
from app.contract import limits
from guardband_client import Client, Refused
from simulator_client.server import Server, unique_name
from tests.support.fleet import request_rows

CHANNELS = [11, 12, 13, 14]
DELIVERY = {11: 0.1, 12: 0.2, 13: 0.9, 14: 0.1}
# One device on its own, and a short run.
PARAMS = {"mc-top-n": {"players": 1}, "musical-chairs": {"exploration_slots": 100}}

every_learner = pytest.mark.parametrize("algorithm", LEARNERS)
all_that_learn = pytest.mark.parametrize("algorithm", [n for n in LEARNERS if n != "random"])


def config(algorithm, **fields):
    defaults = {"channels": CHANNELS, "params": PARAMS.get(algorithm, {}), "seed": 1}
    return {"algorithm": algorithm, **defaults, **fields}


def run(bandit, packets, delivery=DELIVERY, delay=0, reported=1.0, allowed=None):
    rng, chosen = np.random.default_rng(1), []
    for _ in range(packets):
        chosen.append(bandit.choose(allowed))
        if len(chosen) > delay and rng.random() < reported:
            channel = chosen[-1 - delay]
            bandit.observe(channel, acks=rng.random() < delivery[channel])
    return chosen


def share(chosen, channel):
    """Of the last quarter of the choices."""
    return np.mean(np.array(chosen[-len(chosen) // 4 :]) == channel)


class Link:
    """A device over HTTP, whose packets arrive on the good channel only."""

    def __init__(self, client, algorithm, **fields):
        self.client, self.network = client, unique_name("conformance")
        self.slotted, self.slot, self.outcome = LEARNERS[algorithm].slotted, 0, None
        client.put_network(self.network, **config(algorithm, **fields))

    def choose(self, **fields):
        self.slot += 1
        slot = {"slot": self.slot} if self.slotted else {}
        return self.client.choose_channel(self.network, "d", at=self.slot, **slot, **fields)

    def run(self, packets, good=13):
        chosen = []
        for _ in range(packets):
            choice = self.choose(feedback=self.outcome)
            self.outcome = choice.outcome(ack=choice.channel == good)
            chosen.append(choice.channel)
        return chosen

    def report(self, **outcome):
        return self.client.feedback(self.network, "d", at=self.slot, **outcome)

    def counts(self):
        rows = self.client.get("networks", self.network, "devices", "d", "channels")
        return {row["channel"]: (row["plays"], row["acks"]) for row in rows}


@all_that_learn
@pytest.mark.parametrize(
    "feedback", [{}, {"delay": 7}, {"reported": 0.5}], ids=["prompt", "late", "missing"]
)
def test_it_settles_on_the_best_channel(algorithm, feedback):
    bandit = Bandit(**config(algorithm))
    assert share(run(bandit, 1_200, **feedback), 13) > 0.75
    assert [row["channel"] for row in bandit.rows() if row["rank"] == 1] == [13]


@every_learner
def test_decisions_with_no_feedback_teach_nothing(algorithm):
    bandit = Bandit(**config(algorithm))

    def learned_after(packets):
        run(bandit, packets, reported=0)
        return [row | {"share": None, "in_use": None} for row in bandit.rows()]

    assert learned_after(1) == learned_after(50)


@all_that_learn
def test_it_settles_on_the_best_allowed_channel(algorithm):
    bandit = Bandit(**config(algorithm))
    chosen = run(bandit, 1_200, {11: 0.1, 12: 0.8, 13: 1.0}, allowed=[11, 12])
    assert set(chosen) == {11, 12}
    assert share(chosen, 12) > 0.75


@every_learner
def test_it_keeps_to_what_each_request_allows(algorithm):
    bandit, rng = Bandit(**config(algorithm)), np.random.default_rng(1)
    run(bandit, 300)
    for _ in range(200):
        allowed = rng.permutation(CHANNELS)[: rng.integers(1, 4)].tolist()
        assert run(bandit, 1, allowed=allowed)[0] in allowed


@every_learner
def test_it_maximises_ack_minus_cost_or_refuses_costs(algorithm):
    priced = config(algorithm, channels=[11, 12], costs=[0.9, 0])
    if "costs" in LEARNERS[algorithm].refuses:
        with pytest.raises(ValueError, match=f"costs: {algorithm}"):
            Bandit(**priced)
    else:
        assert share(run(Bandit(**priced), 1_200, {11: 1.0, 12: 0.7}), 12) > 0.75


@all_that_learn
def test_it_learns_from_channels_that_it_did_not_advise(algorithm):
    bandit, rng = Bandit(**config(algorithm)), np.random.default_rng(1)
    for channel in CHANNELS * 150:
        bandit.observe(channel, acks=rng.random() < DELIVERY[channel])
    assert share(run(bandit, 200), 13) > 0.6


@every_learner
def test_one_channel_is_always_the_choice(algorithm):
    bandit = Bandit(**config(algorithm, channels=["only"]))
    assert set(run(bandit, 150, {"only": 0.5})) == {"only"}
    [row] = bandit.rows()
    assert (row["plays"], row["rank"], row["blacklisted"]) == (150, 1, False)


@every_learner
def test_the_seed_fixes_the_choices_and_breaks_the_first_tie(algorithm):
    assert run(Bandit(**config(algorithm)), 100) == run(Bandit(**config(algorithm)), 100)
    first = {Bandit(**config(algorithm, seed=seed)).choose() for seed in range(60)}
    assert first == set(CHANNELS)


def is_finite(records):
    names = records.dtype.names
    return all(is_finite(records[name]) for name in names) if names else np.isfinite(records).all()


def assert_sound(bandit):
    device = bandit.plan.device(bandit.device)
    assert is_finite(np.asarray(device.own))
    assert is_finite(device.arms)
    assert np.isfinite(bandit.pools).all()
    json.dumps([bandit.status(), bandit.rows()], allow_nan=False)
    assert all(0 <= row["low"] <= row["estimate"] <= row["high"] <= 1 for row in bandit.rows())


@every_learner
def test_a_million_steps_overflow_nothing(algorithm):
    bandit, steps = Bandit(**config(algorithm, channels=[11, 12])), 1_000_000
    bandit.choose()
    slots, rng = np.arange(steps // 10), np.random.default_rng(1)
    for _ in range(10):
        decisions = bandit.plan.device(bandit.device).own.next_decision - 1 + slots
        acks = rng.random(len(slots)) < 0.95
        requests = request_rows(len(slots), decision=decisions, plays=1, acks=acks, board=slots)
        bandit.plan.step(
            bandit.pools, bandit.device, requests, None, bandit.plan.new_boards(len(slots))
        )
    assert sum(row["plays"] for row in bandit.rows()) == steps
    assert_sound(bandit)


@all_that_learn
def test_the_largest_bulk_reports_overflow_nothing(algorithm):
    bandit = Bandit(**config(algorithm))
    for channel in [11, 12, 14, 13] * 30:
        bandit.observe(channel, plays=limits.PLAYS, acks=limits.PLAYS * (channel == 13))
    assert_sound(bandit)
    assert bandit.rows()[2]["acks"] == 30 * limits.PLAYS
    assert share(run(bandit, 400, {11: 0, 12: 0, 13: 1, 14: 0}), 13) > 0.75


@every_learner
def test_late_feedback_counts_once_for_the_channel_really_used(client, algorithm):
    link = Link(client, algorithm)
    choices = [link.choose(allowed=[channel]) for channel in CHANNELS * 2]
    for choice in reversed(choices[1:]):
        assert link.report(decision_id=choice.decision_id, ack=choice.channel == 13) == "applied"
    assert link.report(decision_id=choices[0].decision_id, channel=12, ack=True) == "applied"
    assert link.report(decision_id=choices[0].decision_id, ack=True) == "duplicate"
    assert link.counts() == {11: (1, 0), 12: (3, 1), 13: (2, 2), 14: (2, 0)}


@every_learner
def test_it_takes_sensing_or_refuses_it(client, algorithm):
    link = Link(client, algorithm)
    if LEARNERS[algorithm].senses:
        assert link.report(channel=11, free=True, collision=True) == "applied"
        assert link.counts()[11] == (1, 0)
    else:
        with pytest.raises(Refused, match=f"422: free: {algorithm}"):
            link.report(channel=11, free=True, collision=True)


@every_learner
def test_channels_come_and_go_and_the_counts_stay(client, algorithm):
    link = Link(client, algorithm)
    link.run(110)
    link.outcome, before = None, link.counts()
    client.patch_network(link.network, channels=[15, 12, 11])
    assert link.counts() == {15: (0, 0), 12: before[12], 11: before[11]}
    chosen = link.run(60, good=15)
    assert 15 in chosen
    assert set(chosen) <= {11, 12, 15}
    client.patch_network(link.network, channels=[13, 15])
    assert link.counts()[13] == before[13]


def test_a_restart_changes_no_choice(client, tmp_path):
    with Server(tmp_path) as server, Client(server.url, timeout=50) as first:
        links = {algorithm: Link(first, algorithm) for algorithm in LEARNERS}
        chosen = {algorithm: link.run(15) for algorithm, link in links.items()}
    with Server(tmp_path) as server, Client(server.url, timeout=50) as second:
        for algorithm, link in links.items():
            link.client = second
            chosen[algorithm] += link.run(15)
    assert chosen == {algorithm: Link(client, algorithm).run(30) for algorithm in LEARNERS}
