import socket

import pytest

from guardband_client import AsyncClient, Client
from guardband_client.connection import avoids_proxies


@pytest.fixture
def proxy(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for name in ["http_proxy", "https_proxy", "all_proxy"]:
            monkeypatch.setenv(name, f"http://127.0.0.1:{listener.getsockname()[1]}")
        for name in ["no_proxy", "NO_PROXY"]:
            monkeypatch.delenv(name, raising=False)
        listener.setblocking(False)
        yield listener


@pytest.mark.anyio
async def test_a_loopback_request_passes_by_the_environments_proxy(client, proxy):
    with Client(client.url) as blocking:
        assert blocking.get("healthz")
    async with AsyncClient(client.url) as awaiting:
        assert await awaiting.get("healthz")
    with pytest.raises(BlockingIOError):
        proxy.accept()


@pytest.mark.parametrize(
    "host",
    ["LocalHost.", "a.localhost", "127.9.0.1", "127.1", "[::1]", "[::ffff:127.0.0.1]", "0.0.0.0"],
)
def test_loopback_is_known_however_it_is_spelled(host):
    assert avoids_proxies(f"https://{host}:8000", has_key=False)


def test_a_proxy_may_carry_only_what_shows_it_no_secret():
    assert avoids_proxies("http://service.test", has_key=True)
    assert avoids_proxies("http://user:password@service.test", has_key=False)
    assert not avoids_proxies("https://service.test", has_key=True)
    assert not avoids_proxies("http://localhost.test", has_key=False)


def test_a_bad_key_is_refused_without_being_shown():
    with pytest.raises(ValueError, match=r"^an API key must be printable ASCII$"):
        Client(api_key="secret\nmore")
