import csv
import gzip
import json

import numpy as np
import pytest
from typer.testing import CliRunner

from simulator_client.cli import commands
from simulator_client.lorawan.adr import Adr
from simulator_client.lorawan.devices import SETTING, Devices, Uplinks
from simulator_client.lorawan.event_log import read_log
from simulator_client.lorawan.links import KINDS, Links, lognormal
from simulator_client.lorawan.loop import World, run
from simulator_client.lorawan.policies import Bridged
from simulator_client.reading.table import BadFile

YES, NO = np.array([[True]]), np.array([[False]])


def adr_wants(setting, snr, f_cnts):
    adr = Adr([10], 1)
    for f_cnt in f_cnts:
        wanted = adr.wanted(
            Uplinks(f_cnt, YES, YES, np.array([[snr]]), np.array([[setting]], SETTING))
        )
    return tuple(wanted[0, 0])


@pytest.mark.parametrize(
    ("setting", "snr", "f_cnts", "wanted"),
    [
        ((0, 0, 1), -2, [0], (2, 0, 1)),
        ((0, 0, 1), 10, [0], (5, 1, 1)),
        ((5, 7, 1), 10, [0], (5, 7, 1)),
        ((5, 3, 1), -5, range(19), (5, 3, 1)),
        ((5, 3, 1), -5, range(20), (5, 1, 1)),
        ((5, 0, 1), -7, range(20), (5, 0, 1)),
        ((5, 0, 1), 3, [*range(19), 21], (5, 0, 2)),
        ((5, 0, 1), 3, [*range(19), 25], (5, 0, 3)),
        ((5, 0, 2), 3, [*range(19), 20], (5, 0, 2)),
        ((5, 0, 3), 3, range(20), (5, 0, 2)),
    ],
)
def test_adr_follows_chirpstacks_rules(setting, snr, f_cnts, wanted):
    assert adr_wants(setting, snr, f_cnts) == wanted


def test_an_unheard_device_backs_off_as_the_specification_says():
    devices, changes = Devices((1, 1)), {}
    devices.answer(YES, np.array([[(2, 3, 2)]], SETTING), YES)
    for unanswered in range(1, 200):
        before = devices.settings.copy()
        devices.answer(NO, before, YES)
        if (devices.settings != before).any():
            changes[unanswered] = tuple(devices.settings[0, 0])
    assert changes == {96: (2, 0, 2), 128: (1, 0, 2), 160: (0, 0, 2), 192: (0, 0, 1)}


def test_advice_shows_two_heard_frames_later():
    rates = []

    def ask(requests):
        rates.append(requests[0]["uplink"]["data_rate"])
        return [{"channel": "DR1-P0-N1"}]

    run(World(Links(lognormal(0), lost_downlinks=0), 1, 4, seed=1), Bridged(ask, "n", 1))
    assert rates == [0, 0, 1, 1]


@pytest.mark.parametrize("kind", KINDS)
def test_every_run_of_a_sweep_has_the_same_luck(kind):
    outcome = run(World(KINDS[kind], 8, 30, seed=1), Adr([10, 20, 10], 8))
    assert outcome.millijoules[0] == outcome.millijoules[2] < outcome.millijoules[1]


def test_the_command_compares_with_adr(simulate):
    rows = simulate("lorawan", "--links fading --devices 10 --frames 120")
    lost = {row["policy"]: float(row["lost"]) for row in rows}
    assert lost["guardband"] < lost["ADR, same energy"] < lost["ADR, 10 dB"]


def event(f_cnt, snr=-9.0, eui="00000000000000a1"):
    return {
        "time": f"2024-05-01T{f_cnt // 6:02}:{f_cnt % 6}0:00Z",
        "deviceInfo": {"devEui": eui},
        "devAddr": "01020304",
        "dr": 4,
        "fCnt": f_cnt,
        "rxInfo": [{"snr": snr}],
        "txInfo": {"frequency": 868_100_000},
    }


EVENTS = [event(f_cnt) for f_cnt in range(1, 41) if f_cnt % 4 != 2]
LINES = "\n".join(map(json.dumps, EVENTS))


@pytest.mark.parametrize(
    "saved",
    [
        gzip.compress(LINES.encode()),
        ("\ufeff\r\n" + LINES.replace("\n", "\r\n\r\n")).encode(),
        json.dumps(EVENTS[::-1]).encode(),
        json.dumps(EVENTS, indent=2).encode(),
        "\n".join(json.dumps(each, indent=2) for each in EVENTS).encode(),
    ],
    ids=["gzip", "Windows", "newest first", "an indented array", "indented objects"],
)
def test_a_log_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "plain").write_text(LINES)
    (tmp_path / "saved").write_bytes(saved)
    assert read_log(tmp_path / "saved", "eu868") == read_log(tmp_path / "plain", "eu868")


@pytest.mark.parametrize(
    ("saved", "region", "cause"),
    [
        (b"", "eu868", "no uplinks"),
        (b"time,snr\n1,2\n", "eu868", "line 1: not JSON"),
        (b'[{"a": 1},\n{', "eu868", "not JSON.*line 2"),
        (LINES.encode("utf-16"), "eu868", "not UTF-8"),
        (LINES.encode(), "us915", "isn't one of us915"),
    ],
    ids=["empty", "CSV", "cut short", "UTF-16", "another region"],
)
def test_a_log_with_no_uplinks_is_refused_with_the_cause(tmp_path, saved, region, cause):
    (tmp_path / "log").write_bytes(saved)
    with pytest.raises(BadFile, match=cause):
        read_log(tmp_path / "log", region)


def test_the_command_reports_on_each_device_of_a_log(client, tmp_path):
    near = [json.dumps(event(f_cnt, 9.0, "00000000000000b2")) for f_cnt in range(30)]
    (tmp_path / "log").write_text("\n".join([LINES, '{"deviceInfo": {}}', *near, '{"cut sh']))
    options = ["--uplinks", tmp_path / "log", "--url", client.url, "--out", tmp_path]
    result = CliRunner().invoke(commands, ["lorawan", *map(str, options)], catch_exceptions=False)
    assert "1 were left out. The first: line 62: not JSON" in result.output
    far, near = csv.DictReader((tmp_path / "lorawan-devices.csv").read_text().splitlines())
    assert (far["id"], far["lost"], far["delivery"]) == ("00000000000000a1", "10", "0.75")
    assert far["advice"] < far["channel"] == "DR4-P0-N1" < near["advice"]
