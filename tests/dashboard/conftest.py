import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.servers import RedisServer
from simulator_client.server import Server
from tests.dashboard.tab import PATIENCE, Tab
from tests.support.clients import patient_client
from tests.support.postgres_server import PostgresServer

expect.set_options(timeout=1_000 * PATIENCE)


# Playwright keeps an event loop running, which mustn't outlive these tests.
@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need Chromium: apt install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    """On Redis and PostgreSQL. A test that stops `postgres` starts it again."""
    folder = tmp_path_factory.mktemp("dashboard")
    with RedisServer(folder, "--appendonly", "yes") as redis, PostgresServer() as postgres:
        url = postgres.new_database()
        with Server(folder, ["--redis-url", redis.url, "--database-url", url]) as server:
            server.postgres, server.database_url = postgres, url
            yield server


@pytest.fixture(scope="package")
def api(server):
    with patient_client(server) as client:
        yield client


@pytest.fixture(scope="package")
def usual_tab(browser):
    """It stays open from test to test, as loading Plotly takes seconds."""
    return Tab(browser)


@pytest.fixture
def open_tab(browser, usual_tab, server):
    """Opens a page. No tab may log an error, or ask anything of another host."""
    tabs = []

    def open_tab(path="/#/", on=server, **options):
        tabs.append(usual_tab if on is server and usual_tab not in tabs else Tab(browser))
        tabs[-1].open(on.url, path, **options)
        return tabs[-1]

    yield open_tab
    faults = []
    for tab in tabs:
        if tab is usual_tab:
            tab.page.evaluate("location.hash = '#/?search=between+tests'")
            expect(tab.page.locator("#cells")).to_contain_text("between tests")
        else:
            tab.page.close()
        faults += tab.errors + [url for url in tab.requests if not url.startswith(tab.origin + "/")]
        tab.errors, tab.requests = [], []
    assert faults == []
