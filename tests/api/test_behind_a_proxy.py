from urllib.parse import urljoin

import httpx
import pytest

from guardband_client import Client
from simulator_client.server import Server
from tests.support.nginx import nginx

KEY = "admin-key-0123456789"
KEEP_ALIVE = 'proxy_http_version 1.1; proxy_set_header Connection "";'
FORWARDING = KEEP_ALIVE + "proxy_set_header X-Forwarded-For $remote_addr;"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data"), settings={"GUARDBAND_ADMIN_KEYS": KEY}) as server:
        with Client(server.url, api_key=KEY, patient=True) as client:
            client.put_network("Zürich 1", channels=[1])
            for name in "abc":
                client.put_cell(name, capacity=2)
                client.choose_channel("Zürich 1", name)
        yield server


@pytest.mark.parametrize("settings", ["", KEEP_ALIVE])
@pytest.mark.parametrize("table", [("cells",), ("networks", "Zürich 1", "devices")])
def test_links_keep_the_path_prefix(tmp_path, server, settings, table):
    with nginx(tmp_path, server.url, settings) as url, Client(url, api_key=KEY) as client:
        following, ids = f"{url}/{'/'.join(table)}?limit=1", []
        while following:
            page = client.http.get(following).raise_for_status()
            ids += [row["id"] for row in page.json()]
            following = page.links and urljoin(following, page.links["next"]["url"])
        assert ids == [row["id"] for row in client.rows(*table, limit=1)] == ["a", "b", "c"]


def test_the_schema_leads_to_the_routes_under_the_prefix(tmp_path, server):
    with nginx(tmp_path, server.url) as url:
        schema = httpx.get(f"{url}/openapi.json").json()
        base = urljoin(f"{url}/openapi.json", schema["servers"][0]["url"])
        assert httpx.get(base.rstrip("/") + "/healthz").json() == {"status": "ok"}


@pytest.mark.parametrize("settings", ["", FORWARDING])
def test_a_service_without_keys_refuses_what_a_proxy_forwards(tmp_path, embedded_server, settings):
    with nginx(tmp_path, embedded_server.url, settings) as url:
        response = httpx.get(f"{url}/cells")
    assert response.status_code == 403
    assert "GUARDBAND_ADMIN_KEYS" in response.json()["detail"]
