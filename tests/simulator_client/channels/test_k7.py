import gzip
from datetime import datetime, timedelta

import numpy as np
import pytest

from simulator_client.channels.k7 import read_delivery, trace_scenario
from simulator_client.reading.table import BadFile

HEAD = ['{"channels": [11, 12, 13]}', "datetime,src,dst,channel,mean_rssi,pdr,tx_count"]
# By sweep, link and channel. Link 0 is first heard on 12 in the second sweep, where 11 is dead.
DELIVERY = np.array(
    [
        [[0.9, 0.0, 0.5], [0.8, 0.3, 0.0], [0.1, 0.0, 0.0]],
        [[0.0, 0.6, 0.4], [0.0, 0.2, 1.0], [0.0, 0.0, 0.0]],
        [[0.7, 0.5, 0.3], [0.6, 0.0, 0.9], [0.0, 0.1, 0.0]],
    ]
)


def rows(spelling="%Y-%m-%dT%H:%M:%S.0", order=(0, 1, 2), delivery=DELIVERY):
    at, lines = datetime(2020, 3, 14, 23, 58), []
    for sweep in delivery:
        for channel in order:
            for link, pdr in enumerate(sweep[:, channel]):
                at += timedelta(seconds=10)
                if pdr:
                    lines.append(f"{at:{spelling}},{link},9,{11 + channel},-70.5,{pdr},100")
    return lines


@pytest.fixture
def saved(tmp_path):
    def save(lines, encode=str.encode):
        path = tmp_path / "office.k7"
        path.write_bytes(encode("\n".join(lines)))
        return path

    return save


@pytest.mark.parametrize(
    "lines",
    [
        HEAD + rows(),
        HEAD + rows()[::-1],
        HEAD + rows() + rows()[:3],
        HEAD + rows("%Y-%m-%d_%H.%M.%S"),
        HEAD + rows("%d/%m/%Y %H:%M:%S"),
        ["Office survey", "", HEAD[1].upper(), *rows(), ",,,,,,", ""],
        [line.replace(",", ";").replace("0.", "0,") for line in [HEAD[1], *rows("%c")]],
        HEAD + rows() + ["2020-03-15T01:00:00.0,0,9,11,-70,0.9,100"],
        [*HEAD, "2020-03-14T23:00:00.0,0,9,,-70,0.5,100", *rows()],
        HEAD
        + rows()
        + [f"2020-03-14T23:58:{s}.0,2,9,{c},,0,100" for s in (31, 41) for c in (13, 12)],
        [*HEAD, ",,,,dBm,,", *rows(), "Total,,,,,7.5,1400"],
    ],
    ids=[
        "clean",
        "unsorted",
        "repeated rows",
        "dotted times",
        "day first",
        "title and empty rows",
        "semicolons",
        "unfinished sweep",
        "an average over channels",
        "zeros stamped out of their sweep",
        "units and totals",
    ],
)
def test_a_link_with_no_row_delivered_nothing_however_the_file_is_saved(saved, lines):
    np.testing.assert_array_equal(read_delivery(saved(lines)), DELIVERY)


def test_channels_may_be_swept_in_any_order(saved):
    delivery = DELIVERY[[0, 2]]
    path = saved(HEAD + rows(order=(2, 0, 1), delivery=delivery))
    np.testing.assert_array_equal(read_delivery(path), delivery)


def test_a_row_stamped_amid_the_next_channels_stays_in_its_sweep(saved):
    delivery = np.random.default_rng(1).integers(1, 10, (3, 5, 3)) / 10
    lines = rows(delivery=delivery)
    lines[4] = ",".join([lines[7].split(",")[0], *lines[4].split(",")[1:]])
    np.testing.assert_array_equal(read_delivery(saved(HEAD + lines)), delivery)


def test_each_link_may_take_all_the_channels_in_turn(saved):
    delivery = np.random.default_rng(1).integers(1, 10, (4, 3, 3)) / 10
    delivery[1, 0, 0] = delivery[2, 2, 1] = 0
    lines = [
        f"2020-03-14 0{sweep}:0{link}:0{channel},{link},9,{11 + channel},-70,{pdr},100"
        for (sweep, link, channel), pdr in np.ndenumerate(delivery)
        if pdr
    ]
    np.testing.assert_array_equal(read_delivery(saved(HEAD + lines)), delivery)


def test_a_declared_channel_with_no_rows_is_dead(saved):
    delivery = read_delivery(saved(HEAD + rows(order=(0, 1))))
    assert delivery.shape[2] == 3
    assert not delivery[..., 2].any()


def test_a_gzipped_trace_becomes_a_scenario_of_its_usable_links(saved):
    scenario = trace_scenario(saved(HEAD + rows(), lambda text: gzip.compress(text.encode())))
    assert (scenario.name, scenario.packets) == ("office", 60)
    np.testing.assert_array_equal(scenario.delivery, DELIVERY[:, :2])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2020-03-14 10:00:00,0,9,,-70,0.5,100", "no row is about one link on one channel"),
        ("2020-03-14 10:00:00,0,9,11,-70,50,100", "line 3: pdr '50' is not between 0 and 1"),
        ("2020-03-14 10:00:00,0,9,11,-70,,100", "line 3: pdr '' is not a number"),
        ("2020-03-14 10:00:00,0,9,x,-70,0.5,100", "line 3: channel 'x'"),
        ("2020-03-14 10:00:00,0,9", "line 3: pdr '' is not a number"),
        ("03/04/2020 10:00,0,9,11,-70,0.5,100\n04/04/2020,0,9,11,,1,", "line 4: .* several orders"),
        ("soon,0,9,11,-70,0.5,100", "line 3: datetime 'soon'"),
        ("2020-03-14 10:00:00,0,9,11,-70,0.1,100", "no link has a mean delivery"),
    ],
)
def test_a_trace_that_cannot_be_used_is_refused_with_the_cause(saved, row, message):
    with pytest.raises(BadFile, match=message):
        trace_scenario(saved([*HEAD, row]))


def test_a_download_that_was_cut_short_is_refused(saved):
    with pytest.raises(BadFile, match="gzip data is damaged"):
        read_delivery(saved(HEAD + rows(), lambda text: gzip.compress(text.encode())[:-20]))
