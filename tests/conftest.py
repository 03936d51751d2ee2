import pytest

from app.store.location import open_store
from benchmarks.cluster import Cluster
from benchmarks.servers import RedisServer
from simulator_client.server import Server, unique_name
from tests.support.clients import patient_client


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def own_redis(tmp_path):
    """A Redis that a test may break. It keeps what it acknowledged across a restart."""
    with RedisServer(tmp_path / "redis", "--appendonly", "yes") as server:
        yield server


@pytest.fixture(scope="session")
def server_on_redis(tmp_path_factory, redis_server):
    with Server(tmp_path_factory.mktemp("data"), ["--redis-url", redis_server.url]) as server:
        yield server


@pytest.fixture(scope="session")
def embedded_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data")) as server:
        yield server


@pytest.fixture(scope="session")
def client(server_on_redis):
    """A client of a live server, shared by many tests: use ids of your own."""
    with patient_client(server_on_redis) as client:
        yield client


@pytest.fixture(scope="session", params=["server_on_redis", "embedded_server"])
def either_client(request):
    """Like `client`, once for each store."""
    with patient_client(request.getfixturevalue(request.param)) as client:
        yield client


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def own_cluster(tmp_path):
    with Cluster(tmp_path / "cluster") as cluster:
        yield cluster


@pytest.fixture(params=["embedded", "redis_server", "cluster"])
def location(request, tmp_path):
    if request.param == "embedded":
        return tmp_path / "store.sqlite"
    return request.getfixturevalue(request.param).url


@pytest.fixture
async def store(location):
    """Once for each kind of store."""
    store = await open_store(location, deadline=30)
    yield store
    await store.close()


@pytest.fixture(params=["redis", "embedded"])
def store_options(request):
    """Options of `guardband serve`, once for each store, with nothing in it."""
    if request.param == "embedded":
        return []
    return ["--redis-url", request.getfixturevalue("own_redis").url]


@pytest.fixture
def name():
    """An id that no other test uses."""
    return unique_name("test")
