import pytest

from app.history import database
from simulator_client.server import Server
from tests.support.clients import patient_client
from tests.support.postgres_server import PostgresServer


@pytest.fixture(scope="session")
def postgres():
    with PostgresServer() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """Of an empty database, once for each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'history.sqlite'}"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def engine(database_url):
    """With the tables in place."""
    engine = database.connect(database_url)
    database.migrate(engine)
    yield engine
    engine.dispose()


@pytest.fixture(scope="session")
def server_on_postgres(tmp_path_factory, postgres):
    url = postgres.new_database()
    options = ["--database-url", url.replace("postgresql:", "postgres:")]
    with Server(tmp_path_factory.mktemp("data"), options) as server:
        server.database_url = url
        yield server


@pytest.fixture(scope="session", params=["embedded_server", "server_on_postgres"])
def historian(request):
    """A client of a shared server, once for each kind of database."""
    with patient_client(request.getfixturevalue(request.param)) as client:
        yield client
