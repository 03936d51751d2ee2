from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from simulator_client.reading.dates import DateOrder
from simulator_client.reading.table import BadFile, Column
from simulator_client.reading.times import Calendar, durations, moments

TIMES = [
    datetime(2026, 1, 13, 23, 59, 58, tzinfo=UTC) + timedelta(seconds=s) for s in (0, 5, 46_000)
]
BERLIN = Calendar(ZoneInfo("Europe/Berlin"))
AUTUMN = [f"2026-10-25 {each}" for each in ("01:50:00", "02:59:50", "02:00:05", "03:00:05")]


def column(cells, unit=None):
    return Column(Path("log"), "cell", cells, range(2, len(cells) + 2), ",", unit)


def gaps(cells, calendar=None):
    seconds = moments(column(cells), calendar or Calendar()).seconds
    return (seconds - seconds[0]).tolist()


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%fZ", "%Y/%m/%d %H:%M:%S,000", "%Y%m%d%H%M%S"),
        *("%Y%m%d%H%M%S000", "%Y%m%dT%H%M%SZ", "%Y%m%d-%H%M%S", "%y%m%d%H%M%S", "%y%m%d %H:%M:%S"),
        *("%d/%m/%Y %H:%M:%S", "%m/%d/%y %I:%M:%S %p", "%d.%m.%Y %H.%M.%S", "%d.%m.%y %H:%M:%S"),
        *("%Y-%m-%d_%H.%M.%S", "%Y-%m-%d-%H-%M-%S", "%d-%b-%y %I.%M.%S.%f %p", "%c"),
        *("%d/%b/%Y:%H:%M:%S +0000", "%a, %d %b %Y %H:%M:%S GMT", "%B %d, %Y at %I:%M:%S %p"),
        *("%H:%M:%S.000 UTC %a %b %d %Y", "%a %b %d %Y %H:%M:%S GMT+0000 (Coordinated Time)"),
        *("%b %d %Y %I:%M:%S:000%p", "%Y年%m月%d日 %H:%M:%S", "%Y-%m-%d %H:%M:%S+00"),
    ],
)
def test_any_spelling_of_a_time_gives_the_same_moment(spelling):
    found = moments(column([f"{each:{spelling}}" for each in TIMES]), Calendar())
    assert found.seconds.tolist() == [each.timestamp() for each in TIMES]
    assert not found.undated


@pytest.mark.parametrize("scale", [1, 10**3, 10**6, 10**9])
def test_unix_time_may_be_in_any_unit(scale):
    cells = [str(int(each.timestamp()) * scale) for each in TIMES]
    assert gaps(cells) == pytest.approx([0, 5, 46_000], abs=1e-5)


def test_offsets_are_taken_off():
    assert gaps(["2026-03-04T23:59:50-0330", "2026-03-05 04:30:10 +01:00"]) == [0, 20]


def test_the_order_of_a_date_is_asked_for_only_where_it_matters():
    one_day = moments(column(["4/3/2026 10:00:00", "4/3/2026 10:00:20"]), Calendar())
    assert one_day.undated and one_day.seconds[1] - one_day.seconds[0] == 20
    two_days = ["4/3/2026 10:00:00", "5/3/2026 10:00:00"]
    assert gaps(two_days, Calendar(order=DateOrder.DMY)) == [0, 86_400]
    assert gaps(two_days, Calendar(order=DateOrder.MDY)) == [0, 30 * 86_400]
    assert gaps(["260301 23:59:50", "260302 0:00:10"]) == [0, 20]


def test_a_zone_unfolds_the_repeated_hour_and_closes_the_skipped_one():
    assert gaps(AUTUMN, BERLIN) == [0, 4_190, 4_205, 7_805]
    assert gaps(AUTUMN[::-1], BERLIN) == [0, -3_600, -3_615, -7_805]
    assert gaps(["2026-03-29 01:59:50", "2026-03-29 03:00:05"], BERLIN) == [0, 15]


def test_without_a_zone_a_possible_change_of_the_clocks_is_noted():
    assert "--time-zone" in moments(column(sorted(AUTUMN)), Calendar()).note


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (AUTUMN, "line 4: .* give --time-zone"),
        (["4/3/2026 10:00:00", "5/3/2026 10:00:00"], "line 3: .* --date-order"),
        (["13/3/2026 10:00:00", "3/14/2026 10:00:00"], "line 3: .* another order"),
        (["2026-03-04 10:00:00Z", "2026-03-04 10:00:00"], "line 3: .* no offset"),
        (["2026-03-04 10:00:00 EST", "2026-03-04 10:00:00 PST"], "line 3: .* another zone"),
        (["2026-03-04 10:00:00", "2026-02-30 10:00:00"], "line 3: .* not a date"),
        (["2026-03-04 25:00:00"], "not a date"),
        (["Mar 4 10:00:00"], "with its year"),
        (["2026-03-04 10:00"], "no seconds"),
        (["00:02.0"], "not a date"),
        (["23:59:50", "00:00:10"], "line 3: .* another day"),
        (["46085.99", "46086.01"], "day number"),
        (["20260304", "20260305"], "no time of day"),
        (["095958", "100003"], "hours, minutes and seconds"),
        (["1.77261E+09"], "rounded by a spreadsheet"),
        (["1772614802", "1772614803", "0"], "line 4: .* not a Unix time"),
        (["5", "soon"], "line 3: cell 'soon' is not a number"),
    ],
)
def test_a_doubtful_time_is_refused_with_its_line_and_cause(cells, message):
    with pytest.raises(BadFile, match=message):
        moments(column(cells), Calendar())


@pytest.mark.parametrize(
    ("cell", "unit"),
    [
        *((each, None) for each in ["90", "90.000", "9e1", "0:01:30", "90s", "1m30s", "1.5 min"]),
        *((each, None) for each in ["1 min 30 sec", "PT1M30S", "0 days 00:01:30", "90,0", "９０"]),
        *[("1.5", "min"), ("90000", "ms"), ("1:30", "mmss"), ("0:01:30", "min"), ("90 000", "ms")],
    ],
)
def test_any_spelling_of_a_duration_gives_the_same_seconds(cell, unit):
    assert durations(column([cell], unit)).tolist() == [90]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["5", "-5"], "line 3: .* not a duration"),
        (["about 5"], "not a duration"),
        (["inf"], "not a duration"),
        (["1:30"], "minutes:seconds or hours:minutes"),
        (["5", "1,234"], "line 3: .* decimal or a thousands separator"),
        (["1.5", "2,5"], "line 3: .* decimal mark"),
        (["000130", "000245"], "hours, minutes and seconds"),
        (["90000", "41500"], "name their unit"),
        (["0.00104", "0.0005"], "name their unit"),
    ],
)
def test_a_doubtful_duration_is_refused_with_its_line_and_cause(cells, message):
    with pytest.raises(BadFile, match=message):
        durations(column(cells))
