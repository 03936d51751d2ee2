"""The overview, and what all pages share."""

import time
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from benchmarks.servers import wait_for
from simulator_client.server import Server
from tests.dashboard.tab import steps
from tests.dashboard.traffic import recorded, report_all
from tests.support.clients import patient_client
from tests.support.known_traffic import START, make_cell, overview, play

ADMIN_KEY, READ_KEY = "admin-key-for-tests", "read-key-for-tests"
MARKUP = '<img src=x onerror="alert(1)"> 50% & #1?'
TAG = '<a href="x">b</a>'
QUIET = [f"quiet {index:02}" for index in range(35)]


@pytest.fixture(scope="module", autouse=True)
def cells(api):
    for name in ["Zürich", *QUIET]:
        make_cell(api, name)
    api.admit(QUIET[20], 4, at=time.time() - 20 * 86_400)
    api.admit_batch([{"cell_id": QUIET[30], "busy": busy} for busy in [0] * 3 + [4] * 7])
    wait_for(lambda: len(overview(api, "cells", "quiet")) == len(QUIET))
    for name in (QUIET[20], QUIET[30]):
        recorded(api, "cells", name)


def test_the_list_is_ranked_by_the_present_and_paged_by_keyboard(open_tab):
    page = open_tab("/#/?search=quiet").page
    ranked = [QUIET[30], QUIET[20], *(each for each in QUIET if each[-2:] not in ("20", "30"))]
    names, following = page.locator("#cells td a"), page.locator("#cells").get_by_text("Next")

    expect(names).to_have_text(ranked[:15])
    expect(page.locator("#health")).to_contain_text("StoreUp")
    following.focus()
    for rest in (ranked[15:30], ranked[30:]):
        page.keyboard.press("Enter")
        expect(names).to_have_text(rest)
        expect(following).to_be_focused()


def test_search_minds_neither_case_nor_accents_nor_stray_spaces(open_tab):
    page = open_tab().page
    for text, found in {"zurich ": ["Zürich"], "QUIET 1": QUIET[10:20]}.items():
        page.get_by_label("Search by id").fill(text)
        expect(page.locator("#cells td a")).to_have_text(found)
    expect(page.locator("#networks")).to_contain_text("No networks match")
    page.reload()
    expect(page.locator("#cells td a")).to_have_count(10)


def test_last_feedback_is_not_the_last_request(open_tab, api):
    api.put_network("asking", channels=[1, 2])
    api.feedback("asking", "d", channel=1, ack=True, at=START)
    api.choose_channel("asking", "d", at=START + 7_200)

    row = open_tab("/#/?search=asking").page.locator("#networks tbody tr")
    expect(row).to_contain_text("2001-09-09 02:00:00")


def test_pages_go_on_while_the_history_database_is_stopped(open_tab, server, api):
    make_cell(api, "storm")
    play(api, "storm", range(2))
    recorded(api, "cells", "storm")
    tab = open_tab("/#/?search=quiet", failing=[503])
    page, names = tab.page, tab.page.locator("#cells td a")
    expect(names.first).to_have_text(QUIET[30])

    server.postgres.stop()
    try:
        expect(page.locator("#health")).to_contain_text("HistoryDown")
        expect(names).to_have_text(QUIET[:15])
        page.locator("#cells").get_by_text("Next").click()
        expect(names).to_have_text(QUIET[15:30])
        for text, found in {QUIET[7]: QUIET[7], "zurich ": "Zürich", "storm": "storm"}.items():
            page.get_by_label("Search by id").fill(text)
            expect(names).to_have_text([found])
        play(api, "storm", range(2, 4))
        names.click()
        expect(tab.tile("Decisions")).to_contain_text("20")
        assert tab.traces("visits")["new"]["y"] == [4, 4, 0, 4, 0]
        expect(page.get_by_text("History is unavailable").first).to_be_visible()
        page.get_by_text("CSV").click()
        expect(page.get_by_text("The download failed")).to_be_visible()
    finally:
        server.postgres.start()

    tab.until(lambda: steps(tab.traces("threshold")["new"]) == [3] * 4)


def test_ids_and_names_stay_text(open_tab, api):
    api.put_cell(MARKUP, capacity=2, classes={TAG: {}})
    api.admit(MARKUP, 0, TAG)
    api.put_network(MARKUP, channels=[TAG, 'b,"c"'])
    report_all(api, MARKUP, [MARKUP], [0], lambda *_: 10)
    tab = open_tab(f"/#/?search={quote('<img')}")
    page = tab.page

    page.locator("#cells").get_by_text(MARKUP).click()
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator("#visits .legendtext")).to_have_text(TAG)
    expect(page.locator("#visits .annotation")).to_contain_text(TAG)
    page.go_back()
    page.locator("#networks").get_by_text(MARKUP).click()
    expect(page.locator("#estimates .xtick").first).to_have_text(TAG)
    expect(page.locator("#device")).to_have_text(MARKUP)
    expect(page.locator("main img, main svg a")).to_have_count(0)
    assert [row["channel"] for row in tab.csv()] == [TAG, 'b,"c"']


def test_scripts_may_come_only_from_the_service(api):
    for path in ("/", "/docs"):
        policy = api.http.get(path).headers["Content-Security-Policy"].split("; ")
        assert {"default-src 'none'", "script-src 'self'", "connect-src 'self'"} < set(policy)
    assert api.http.get("/static/__init__.py").status_code == 404


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    """A server with keys, on the embedded store and SQLite. The last test stops it."""
    keys = {"GUARDBAND_ADMIN_KEYS": ADMIN_KEY, "GUARDBAND_READ_KEYS": READ_KEY}
    with Server(tmp_path_factory.mktemp("data"), [], keys) as server:
        yield server


def test_the_docs_work_offline_and_take_a_key(open_tab, locked):
    page = open_tab("/docs", locked).page
    page.get_by_role("button", name="Authorize").click()
    page.locator(".auth-container input").fill(READ_KEY)
    page.locator(".auth-container .authorize").click()
    page.locator(".close-modal").click()
    page.locator('.opblock-summary-path[data-path="/networks"]').click()
    page.get_by_text("Try it out").click()
    page.get_by_text("Execute").click()

    expect(page.locator(".live-responses-table .response .response-col_status")).to_have_text("200")


def test_a_read_only_key_opens_it_and_a_stopped_service_cannot_be_missed(open_tab, locked):
    with patient_client(locked, api_key=ADMIN_KEY) as client:
        make_cell(client, "c")
        play(client, "c", [0])
    home, cell = tabs = [
        open_tab(path, locked, failing=[401, "ERR_"]) for path in ("/", "/#/cells/c")
    ]
    for tab in tabs:
        for key, shown in {"wrong": "doesn't know that key", READ_KEY: "Live"}.items():
            tab.page.get_by_label("API key").fill(key)
            tab.page.get_by_role("button", name="Open").click()
            expect(tab.page.get_by_text(shown).first).to_be_visible()
        assert not any(READ_KEY in url for url in [tab.page.url, *tab.requests])
    expect(home.page.locator("#health .good")).to_have_count(2)
    cell.traces("visits")

    locked.stop()

    expect(home.tile("Store")).to_contain_text("Unknown")
    expect(home.page.locator("#health .good")).to_have_count(0)
    cell.page.get_by_text("CSV").click()
    expect(cell.page.get_by_text("The download failed")).to_be_visible()
    cell.page.locator("#visits").scroll_into_view_if_needed()
    expect(cell.page.locator("#problem")).to_contain_text("doesn't answer. What is shown is from")
    expect(cell.page.locator("#problem")).to_be_in_viewport()
    expect(cell.tile("Decisions")).to_have_css("filter", "grayscale(1)")
