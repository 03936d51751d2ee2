import numpy as np
import pytest

from guardband_client import Refused
from simulator_client.lora.adr import Adr
from simulator_client.lora.cell import ADR, INFORMED, Cell, run
from simulator_client.lora.radio import Fading, survivors


def after(uplinks, snr=None, start=(12, 14)):
    """An ADR node's spreading factor and power. With no SNR, the uplinks are lost."""
    adr = Adr((1,))
    adr.factor[:], adr.dbm[:] = start
    for _ in range(uplinks):
        adr.update(np.array([snr is not None]), np.array([snr or 0.0]))
    return adr.factor[0], adr.dbm[0]


def test_adr_raises_the_rate_and_then_cuts_the_power():
    assert after(1, snr=-2) == (10, 14)
    assert after(1, snr=10) == (7, 12)


def test_adr_raises_the_power_only_on_a_full_history_and_never_lowers_the_rate():
    assert after(19, snr=-5, start=(7, 8)) == (7, 8)
    assert after(20, snr=-5, start=(7, 8)) == after(39, snr=-5, start=(7, 8)) == (7, 12)
    assert after(200, snr=-7, start=(7, 8)) == (7, 14)


@pytest.mark.parametrize(
    ("lost", "setting"),
    [(95, (7, 4)), (96, (7, 14)), (127, (7, 14)), (128, (8, 14)), (999, (12, 14))],
)
def test_an_unheard_device_backs_off(lost, setting):
    assert after(lost, start=(7, 4)) == setting


@pytest.mark.parametrize(
    ("second", "alive"),
    [
        ((0, 12, 1.0, -100), [False, False]),
        ((0, 12, 1.0, -106), [True, False]),
        ((0, 12, -1.0, -94), [False, True]),
        ((0, 12, 1.4, -100), [True, True]),
        ((1, 12, 1.0, -100), [True, True]),
        ((0, 11, 0.1, -100), [True, True]),
    ],
    ids=["equal", "weaker", "stronger", "later", "other band", "other factor"],
)
def test_overlapping_packets_collide_unless_one_is_6_db_stronger(second, alive):
    columns = map(np.array, zip((0, 12, 0.0, -100), second, strict=True))
    assert survivors(*columns).tolist() == alive


@pytest.mark.parametrize("fading", Fading)
def test_the_informed_policy_knows_the_fading_that_is_drawn(fading):
    heard = (fading.draw(np.random.default_rng(1), (50_000,)) > -3).mean()
    assert heard == pytest.approx(fading.heard(np.array(3.0)), abs=0.01)


def test_retransmissions_save_packets_and_cost_energy(client):
    once, thrice = (run(client, Cell(packets=200, retransmissions=n), INFORMED) for n in (0, 2))
    assert thrice.lost.mean() < once.lost.mean() / 5
    assert thrice.millijoules.sum() > once.millijoules.sum()


def test_the_command_ranks_adaptive_above_adr(simulate):
    rows = simulate(
        "lora", "--algorithm adaptive --runs 2 --nodes 10 --packets 120 --retransmissions 1"
    )
    lost = {(row["nodes"], row["policy"]): float(row["lost"]) for row in rows}
    assert len(lost) == 6
    assert lost["one", "adaptive"] < lost["one", ADR] / 3


def test_a_learner_that_cannot_price_energy_is_refused(simulate):
    with pytest.raises(Refused, match="costs"):
        simulate("lora", "--algorithm random")
