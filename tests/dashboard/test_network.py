import pytest
from playwright.sync_api import expect

from tests.dashboard.tab import seconds, steps
from tests.dashboard.traffic import follow_advice, recorded, report_all
from tests.support.known_traffic import START

NODES = [
    f"orchard-north-row-{row}-tree-{tree}-soil-moisture" for row in "abcde" for tree in range(5)
]


@pytest.fixture(scope="module")
def orchard(api):
    api.put_network("orchard", channels=[11, 12, 13], seed=1)
    report_all(
        api, "orchard", NODES, range(5), lambda at, minute: 19 - 17 * (at == 12) - minute % 2
    )
    return "orchard"


def test_a_network_is_drawn_as_the_api_gives_it(open_tab, api, orchard):
    tab = open_tab(f"/#/networks/{orchard}")
    grid = api.get("networks", orchard, "device-channels", limit=20)

    assert steps(tab.traces("delivery")["12"]) == [0.1, 0.05, 0.1, 0.05, 0.1]
    drawn = [estimate for device in tab.traces("devices")[None]["z"] for estimate in device]
    assert drawn == [row["estimate"] for row in grid]
    labels = tab.page.locator("#devices .ytick text").all_text_contents()
    assert len(set(labels)) == 20 and max(map(len, labels)) < 25

    tab.page.get_by_text("Next").click()
    tab.until(lambda: len(tab.traces("devices")[None]["z"]) == 5)
    tab.click_chart("devices", 0.5, 0.9)
    expect(tab.page.locator("#device")).to_have_text(NODES[-1])
    bad = api.get("networks", orchard, "devices", NODES[-1], "channels")[1]
    listed = tab.traces("estimates")["blacklisted"]
    assert listed["y"] == [bad["estimate"]]
    assert listed["error_y"]["array"] == [bad["high"] - bad["estimate"]]


def test_a_device_is_found_by_part_of_its_id_and_back_brings_the_last_one(open_tab, orchard):
    page = open_tab(f"/#/networks/{orchard}", failing=[404]).page
    box, shown = page.get_by_label("Device id"), page.locator("#device")
    for text, device in {"E-TREE-3 ": NODES[23], "row-b": NODES[5]}.items():
        box.fill(text)
        box.press("Enter")
        expect(shown).to_have_text(device)
    expect(page.locator("#matches a")).to_have_text(NODES[6:10])

    page.go_back()

    expect(shown).to_have_text(NODES[23])
    expect(box).to_have_value("E-TREE-3 ")
    box.fill("pear")
    expect(page.get_by_text("No device matches")).to_be_visible()
    expect(shown).to_be_empty()


def test_a_jam_is_drawn_when_it_began_and_a_stray_time_hides_nothing(open_tab, api):
    api.put_network("plant", channels=list(range(11, 27)))
    minutes = [*range(5), *range(605, 610)]
    report_all(api, "plant", ["pump"], minutes, lambda at, m: 1 if at == 15 and m > 600 else 19)
    api.feedback("plant", "pump", channel=11, ack=True, at=9e10)
    recorded(api, "networks", "plant")
    tab = open_tab("/#/networks/plant", width=360)

    heat = tab.traces("delivery")[None]
    assert heat["z"][4] == [0.95] * 5 + [None] + [0.05] * 5
    assert [seconds(each) - START for each in heat["x"][5:7]] == [4 * 60, 605 * 60]
    tab.traces("devices")
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 360
    tab.page.goto(f"{tab.origin}/#/networks/plant?period=1h")
    tab.until(lambda: len(tab.traces("delivery")[None]["z"][4]) == 5)
    expect(tab.point_at("delivery", 0.5, 4.5 / 16)).to_contain_text("Channel 15")


def test_a_jammed_channel_is_listed_with_why_and_when_and_the_one_in_use_is_shown(open_tab, api):
    api.put_network("mesh", channels=list(range(11, 27)), seed=1)
    devices = [f"mote {each}" for each in range(40)]
    follow_advice(api, "mesh", devices, range(40), lambda at, _: 0.97 if at == 15 else 0.7)
    follow_advice(api, "mesh", devices, range(60, 75), lambda at, _: 0.05 if at == 15 else 0.7)
    rows = {row["channel"]: row for row in api.get("networks", "mesh", "channels")}
    tab = open_tab("/#/networks/mesh")

    listed = tab.page.locator("#channels tr:has(td.id:text-is('15')) + .note")
    expect(listed).to_contain_text(f"blacklisted {rows[15]['reason']} (2001-09-09 03:")
    by_rank = sorted(rows.values(), key=lambda row: row["rank"])
    expect(tab.page.locator("#channels td:nth-child(5)")).to_have_text(
        [str(row["devices"]) for row in by_rank]
    )
    own = api.get("networks", "mesh", "devices", devices[0], "channels")
    [using] = [row["channel"] for row in own if row["in_use"]]
    assert f"using {using}" in tab.traces("estimates")


def test_costs_are_shown_and_an_untried_setting_has_no_estimate(open_tab, api):
    api.put_network("lora", preset="lora-eu868", seed=1)
    follow_advice(api, "lora", ["meter"], range(5), lambda *_: 1)
    untried = sum(not row["plays"] for row in api.get("networks", "lora", "channels"))
    table = open_tab("/#/networks/lora").page.locator("#channels")

    expect(table.get_by_text("untried")).to_have_count(untried)
    expect(table.locator("thead")).to_contain_text("CostShareDevices")


def test_a_lorawan_network_is_shown_in_its_own_terms(open_tab, api):
    api.put_network("meters", preset="lorawan-eu868", params={"delivery_target": 0.95})
    links = {"near": (8, 1), "middle": (-5, 1), "cellar": (-19, 2)}  # SNR, and frames per one heard
    rates = dict.fromkeys(links, 0)
    for frame in range(40):
        for device, (snr, sent) in links.items():
            uplink = {"f_cnt": frame * sent, "data_rate": rates[device], "snr": snr + frame % 3 - 1}
            advice = api.choose_channel("meters", device, uplink=uplink, at=START + 600 * frame)
            rates[device] = advice.setting["data_rate"]
    recorded(api, "networks", "meters")
    status = api.get("networks", "meters")["lorawan"]
    rows = api.get("networks", "meters", "history", "totals")
    tab = open_tab("/#/networks/meters", width=360)

    expect(tab.tile("Devices heard")).to_contain_text("3 of 3")
    expect(tab.page.locator("#links tbody tr").first).to_contain_text("cellarbelow target")
    expect(tab.page.locator("#device")).to_have_text("cellar")
    bars = [
        (x, y)
        for each in tab.traces("spread").values()
        for x, y in zip(each["x"], each["y"], strict=True)
    ]
    assert {x for x, y in bars if y} == {f"SF{12 - rate}" for rate in rates.values()}
    assert steps(tab.traces("delivery")[None]) == [row["delivery"] for row in rows]
    assert sum(row["commands"] for row in rows) == status["commands"] > 0
    assert sum(row["airtime_seconds"] for row in rows) == pytest.approx(status["airtime_seconds"])
    assert max(steps(tab.traces("airtime")[None])) > 1_000
    assert any(steps(tab.traces("commands")[None]))
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 360
