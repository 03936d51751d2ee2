"""What a cell's page says of the present."""

import pytest
from playwright.sync_api import expect

from tests.dashboard.tab import steps
from tests.dashboard.traffic import CAPPED, recorded, send_calls
from tests.support.known_traffic import START, history, make_cell, play


@pytest.fixture(scope="module")
def harbour(api):
    api.put_cell("harbour", capacity=10, classes=CAPPED, seed=1)
    send_calls(api, "harbour", 30)
    return "harbour"


def test_a_cell_is_drawn_as_the_api_gives_it_and_fits_a_phone(open_tab, api, harbour):
    tab = open_tab(f"/#/?search={harbour}&period=7d", width=360)
    expect(tab.page.locator("#saving")).to_contain_text("Cost")
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 360
    tab.page.get_by_role("link", name=harbour).click()
    table = [row for row in api.get("cells", harbour, "q-table") if row["call_type"] == "new"]
    rows = api.get("cells", harbour, "history")

    differences = [row["q_admit"] - row["q_reject"] for row in table[:-1]]
    assert tab.traces("advantage")["new"]["y"] == [*differences, None]
    assert tab.traces("visits")["new"]["y"] == [row["visits"] for row in table]
    for chart, field in {"threshold": "threshold", "blocking": "blocking", "load": "rate"}.items():
        assert steps(tab.traces(chart)["new"]) == [row[f"{field}_new"] for row in rows]
        expect(tab.page.locator(f"#{chart} :is(.xtitle, .ytitle)")).to_have_count(2)
        expect(tab.page.locator(f"#{chart} .legendtext").first).to_have_text("new")
    assert steps(tab.traces("blocking")["handoff cap"]) == [0.02] * len(rows)
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_cap_is_said_to_be_met_broken_or_impossible(open_tab, api):
    def capped(cap):
        return {"classes": {"new": {}, "handoff": {"weight": 10, "max_blocking": cap}}}

    api.put_cell("capped", capacity=10, seed=1, **capped(0.5))
    send_calls(api, "capped", 30, ["new", "handoff"])
    tile = open_tab("/#/cells/capped").tile("Blocking: handoff")
    expect(tile).to_contain_text("50.0% cap met")

    # The controller admits all that fits, and so loses 12%.
    api.patch_cell("capped", **capped(0.03))
    expect(tile).to_contain_text("3.0% cap broken")
    api.patch_cell("capped", **capped(0.0001))
    expect(tile).to_contain_text("0.01% cap impossible")
    lowest = api.get("cells", "capped")["caps"]["handoff"]["lowest_blocking"]
    expect(tile).to_contain_text(f"lowest reachable {100 * lowest:.2g}%")


def test_a_shadow_trial_shows_its_saving_and_ends_when_the_cell_goes_live(open_tab, api):
    api.put_cell("trial", capacity=10, seed=1)
    send_calls(api, "trial", 30)
    cell = api.get("cells", "trial")
    notice = open_tab("/#/cells/trial").page.locator("main .notice:visible")

    expect(notice).to_contain_text("In shadow mode")
    saving = int(cell["shadow"]["estimated_saving"] + 0.5)  # a browser rounds halves up
    expect(notice).to_contain_text(f"saved about {saving:,.0f} of a cost of {cell['cost']:,.0f}")
    api.admit("trial", 0, at=cell["updated_at"] + 1)
    expect(notice).to_contain_text("Now live")


def test_the_threshold_is_named_and_a_class_has_one_colour(open_tab, api):
    classes = {"9": {}, "2": {"weight": 2}, "video": {"weight": 100, "units": 6}}
    api.put_cell("mixed", capacity=40, classes=classes, algorithm="guard", params={"threshold": 39})
    api.admit_batch([{"cell_id": "mixed", "call_type": each, "busy": 1} for each in classes])
    tab = open_tab("/#/cells/mixed")

    expect(tab.tile("Threshold: 9")).to_contain_text("39 of 40")
    expect(tab.page.locator("#visits .annotation")).to_have_text("9: threshold 39")
    expect(tab.tile("Blocking: video")).to_contain_text("threshold 35")
    bars = {name: each["marker"]["color"] for name, each in tab.traces("visits").items()}
    lines = {name: tab.traces("threshold")[name]["line"]["color"] for name in classes}
    assert bars == lines and len(set(bars.values())) == 3


def test_a_surge_shows_in_the_load_that_it_is_acted_on(open_tab, api):
    api.put_cell("surge", capacity=10, seed=1)
    send_calls(api, "surge", 20)
    calls = [{"call_type": "handoff", "busy": 9, "at": START + 1_205 + n / 5} for n in range(100)]
    api.admit_batch([{"cell_id": "surge"} | each for each in calls])
    recorded(api, "cells", "surge")

    *_, before, _, during = steps(open_tab("/#/cells/surge").traces("load")["handoff"])
    assert before < 0.5 and during > 2.5


def test_a_large_cell_is_drawn_to_its_capacity_now_and_in_the_past(open_tab, api):
    api.put_cell("large", capacity=30_000)
    for minute in range(3):
        calls = [{"call_type": each, "busy": 29_900} for each in ("new", "handoff")]
        api.admit_batch([{"cell_id": "large", "at": START + 60 * minute} | each for each in calls])
    recorded(api, "cells", "large")

    for query in ("", f"?at={START}"):
        for trace in open_tab(f"/#/cells/large{query}").traces("visits").values():
            assert trace["x"][-1] == 30_000
            busiest = trace["x"][trace["y"].index(max(trace["y"]))]
            assert busiest == pytest.approx(29_900, abs=100)


def test_counted_calls_are_shown_with_their_lapses(open_tab, api):
    api.put_cell("trunk", capacity=5, lease_seconds=100)
    for call, kind, at in [("lost", "new", 0), ("a", "new", 200), ("b", "handoff", 201)]:
        api.admit("trunk", call_type=kind, call_id=call, at=START + at)
    tab = open_tab("/#/cells/trunk")

    expect(tab.tile("Units busy")).to_contain_text("2 of 5new 1 · handoff 12 calls held · 1 lapsed")
    tab.until(lambda: steps(tab.traces("busy")["calls lapsed"]) == [0, 1])


def test_the_saving_is_that_of_the_span_and_the_overview_sums_it(open_tab, api):
    api.put_cell("live", capacity=10, algorithm="guard", params={"threshold": 8})
    send_calls(api, "live", 20, guard=8)
    span = {"start": START + 600, "end": START + 1_200}
    rows = api.get("cells", "live", "history", **span)
    cost, saving = (sum(row[each] for row in rows) for each in ("cost", "saving"))
    refused = sum(row["blocked_handoff"] for row in rows)
    tab = open_tab("/#/cells/live?start={start}&end={end}".format(**span))

    assert saving > 0
    expect(tab.tile("Cost")).to_contain_text(f"{cost:,.0f}")
    expect(tab.tile("Sharing")).to_contain_text(f"{int(cost + saving + 0.5):,}")
    expect(tab.page.locator("#saving tr", has_text="handoff")).to_contain_text(str(refused))
    tab.page.goto(tab.page.url.replace("cells/live", ""))
    total = sum(
        api.get("cells", cell["id"], "history", "saving", **span)["cost"]
        for cell in api.rows("cells")
    )
    expect(tab.tile("Cost")).to_contain_text(f"{total:,.0f}")


def test_the_plan_is_drawn_for_the_present_load_and_the_busy_hour(open_tab, api, harbour):
    tab = open_tab(f"/#/cells/{harbour}")
    choices = {"×1": {}, "×2": {"load_factor": 2}}
    choices["Busy hour"] = {"load_factor": 2, "traffic": "busy-hour"}
    choices["1% for all"] = choices["Busy hour"] | {"max_blocking": "0.01"}
    for label, query in choices.items():
        tab.page.get_by_role("link", name=label, exact=True).click()
        plan = api.get("cells", harbour, "planning", **query)
        blocking = [row["blocking"]["handoff"] for row in plan["rows"]]
        tab.until(lambda blocking=blocking: tab.traces("plan")["handoff"]["y"] == blocking)
        least = plan["least_capacity"]
        verdict = f"need {least['policy']} units, or {least['complete_sharing']} units"
        expect(tab.page.locator("#verdict")).to_contain_text(verdict)
        if "max_blocking" not in query:
            expect(tab.page.locator("#verdict")).to_contain_text("% of new.")


def test_a_cell_appears_fills_and_goes_without_a_reload(open_tab, api):
    tab = open_tab("/#/cells/late", failing=[404])
    expect(tab.page.get_by_text("There is no cell 'late'")).to_be_visible()
    make_cell(api, "late")
    expect(tab.page.get_by_text("No history yet").first).to_be_visible()
    play(api, "late", range(2))
    history(api, "cells", "late", 10)
    tab.until(lambda: steps(tab.traces("threshold")["new"]) == [3, 3])
    api.delete("cells", "late")
    tab.page.get_by_text("Back to the overview").click()
    expect(tab.page.locator("h1")).to_have_text("Overview")
