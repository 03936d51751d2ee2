"""A cell's past: ranges, gaps, zooming and looking back."""

import time

import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from app.contract.durations import DAY, HOUR
from app.history import database, retention
from app.history.models import TIMED
from tests.dashboard.tab import seconds, steps
from tests.dashboard.traffic import recorded
from tests.support.known_traffic import START, history, make_cell, play

MINUTES, SHUT = 1_100, range(610, 617)


def day_with_a_shut_out(api, name, minutes):
    make_cell(api, name)
    for minute in minutes:
        if minute in (SHUT.start, SHUT.stop):
            api.patch_cell(name, params={"threshold": 0 if minute in SHUT else 3})
        api.admit(name, 1, at=START + 60 * minute + 30)
    recorded(api, "cells", name)
    return name


@pytest.fixture(scope="module")
def day(api):
    return day_with_a_shut_out(api, "day", range(MINUTES))


def test_a_short_shut_out_shows_on_the_days_chart_and_can_be_zoomed_into(open_tab, day):
    tab = open_tab(f"/#/cells/{day}")
    shut = [at for at, threshold in tab.band("threshold", "new") if threshold == 0]
    assert min(shut) <= START + 60 * SHUT.start < START + 60 * SHUT[-1] < max(shut)
    assert max(shut) - min(shut) < HOUR / 2

    tab.drag("threshold", 0.5, 0.6)

    tab.until(lambda: steps(tab.traces("threshold")["new"]).count(0) == len(SHUT))
    assert tab.span("threshold") == pytest.approx([START + 60 * 550, START + 60 * 660], abs=300)
    tab.page.get_by_role("link", name="1d").click()
    tab.until(lambda: tab.span("threshold") == [START, START + 60 * MINUTES])


def test_the_csv_has_every_minute_of_every_page(open_tab, day):
    tab = open_tab(f"/#/cells/{day}")
    assert len(steps(tab.traces("threshold")["new"])) < 200

    assert [float(row["at"]) for row in tab.csv()] == [START + 60 * m + 30 for m in range(MINUTES)]


def test_a_look_back_link_keeps_its_span_and_its_tiles(open_tab, api):
    make_cell(api, "shared")
    play(api, "shared", range(10))
    recorded(api, "cells", "shared")
    tab = open_tab("/#/cells/shared?period=1h")
    span = tab.span("cost")
    tab.traces("visits")
    tab.click_chart("threshold", 0.27, 0.5)
    expect(tab.page.get_by_text("are as of 2001-09-09 02:02:40")).to_be_visible()
    api.patch_cell("shared", params={"threshold": 1})
    play(api, "shared", range(500, 503))
    recorded(api, "cells", "shared")

    shared = open_tab(tab.page.url.removeprefix(tab.origin))

    assert shared.span("threshold") == span
    expect(shared.tile("Threshold")).to_contain_text("3 of 4")
    expect(shared.tile("Decisions")).to_contain_text("Decisions15")
    assert shared.traces("visits")["new"]["y"] == [3, 3, 0, 3, 0]
    shared.page.get_by_text("Back to now").click()
    expect(shared.tile("Threshold")).to_contain_text("1 of 4")


def test_the_keyboard_looks_back_past_the_roll_up(open_tab, server, api):
    name = day_with_a_shut_out(api, "rolled", range(540, 720))
    engine = database.connect(server.database_url)
    with engine.begin() as connection:
        for model in TIMED["cells"]:
            aged = {"noted_at": model.noted_at - 2 * DAY}
            connection.execute(update(model).where(model.id == name).values(aged))
    while retention.tidy(engine, time.time(), 30):
        pass
    engine.dispose()
    play(api, name, range(5_000, 5_003))
    assert len(history(api, "cells", name, 195)) == 3 + 3
    tab = open_tab(f"/#/cells/{name}")
    tab.traces("visits")

    tab.page.locator("summary").press("Enter")
    for label, clock in {"From": "10:00", "To": "16:00", "Look back to": "13:30"}.items():
        tab.page.get_by_label(label, exact=True).fill(f"2001-09-09T{clock}")
    tab.page.keyboard.press("Enter")

    expect(tab.page.get_by_text("are as of 2001-09-09 12:59:30")).to_be_visible()
    expect(tab.tile("Decisions")).to_contain_text("Decisions120")
    tab.until(lambda: tab.traces("visits")["new"]["y"] == [0, 120, 0, 0, 0])
    assert steps(tab.traces("blocking")["new"]) == [0, len(SHUT) / 60, 0]
    shut = [at - START for at, threshold in tab.band("threshold", "new") if threshold == 0]
    assert shut == pytest.approx([10 * HOUR, 11 * HOUR], abs=60)


def test_silence_is_a_gap(open_tab, api):
    make_cell(api, "night")
    play(api, "night", [*range(10), *range(610, 620)])
    recorded(api, "cells", "night")

    line = open_tab("/#/cells/night").traces("blocking")["new"]

    gap = line["y"].index(None)
    assert [seconds(each) - START for each in line["x"][gap : gap + 2]] == [580, 610 * 60]
    assert len(steps(line)) == 20


def test_history_outlasts_a_stray_time_a_new_class_name_and_a_reset(open_tab, api):
    make_cell(api, "changing")
    play(api, "changing", range(3))
    changes = [
        lambda: api.admit("changing", 0, at=START - 3 * DAY),
        lambda: api.admit("changing", 0, at=9e10),
        lambda: api.patch_cell("changing", classes={"handoff": None, "urgent": {"weight": 10}}),
        lambda: make_cell(api, "changing", reset=True),
    ]
    tab = open_tab("/#/cells/changing")
    for change, decisions in zip(changes, [16, 17, 17, 17], strict=True):
        change()
        history(api, "cells", "changing", decisions)
        tab.page.reload()
        assert steps(tab.traces("blocking")["handoff"]) == [0.5] * 3
