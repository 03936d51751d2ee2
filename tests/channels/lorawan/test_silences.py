import pytest

from tests.support.lorawan import NOON, Network


def hear_all(network, f_cnts, devices, spread):
    for f_cnt in f_cnts:
        for device in devices:
            at = NOON + 600 * f_cnt + spread * device
            network.hear(f_cnt, device=str(device), at=at, shadow=True)


@pytest.mark.parametrize("spread", [0, 20], ids=["all at once", "in turn"])
def test_a_silence_of_the_whole_network_is_not_the_links_fault(spread):
    network = Network()
    hear_all(network, [*range(20), *range(26, 30)], range(30), spread)
    status, link = network.status(), network.link("7")
    assert status["lost"] == status["lost_in_silences"] == 6 * 30
    assert status["last_silence"]["end"] == NOON + 600 * 26
    assert (link["lost"], link["lost_in_silences"], link["recent_delivery"]) == (6, 6, 1)


@pytest.mark.parametrize("spread", [0, 20], ids=["all at once", "in turn"])
@pytest.mark.parametrize("others", [0, 29])
def test_one_devices_gap_is_its_own(spread, others):
    network = Network()
    hear_all(network, range(30), range(others + 1), spread)
    hear_all(network, range(30, 60), range(1, others + 1), spread)
    hear_all(network, [60], range(others + 1), spread)
    assert (network.link("0")["lost"], network.status()["lost_in_silences"]) == (30, 0)


@pytest.mark.parametrize("spread", [0, 20], ids=["all at once", "in turn"])
def test_the_time_between_periods_is_no_silence(spread):
    network = Network()
    hear_all(network, range(30), range(30), spread)
    assert network.status()["last_silence"] is None


def test_one_wrongly_dated_event_excuses_no_later_gap():
    network = Network()
    hear_all(network, range(10), range(30), 20)
    network.hear(10, device="29", at=NOON + 3e8)
    hear_all(network, range(10, 14), range(1, 29), 20)
    hear_all(network, [14], range(29), 20)
    assert (network.link("0")["lost"], network.link("0")["lost_in_silences"]) == (4, 0)
    assert network.status()["last_silence"] is None
