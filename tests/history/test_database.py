import subprocess
import sys

import pytest
from alembic import command
from sqlalchemy import MetaData, Table, inspect, text

from app.history import database
from app.history.models import Base
from app.history.queries import Queries
from tests.support.pgbouncer import pgbouncer

MIGRATE_WHEN_TOLD = """
import sys
from app.history import database
engine = database.connect(sys.argv[1])
print(flush=True)
input()
database.migrate(engine)
"""


def test_the_migrations_make_what_the_models_describe(engine):
    with engine.begin() as connection:
        command.check(database.migrations(connection))
    for table in Base.metadata.sorted_tables:  # Alembic's check leaves primary keys out
        made = inspect(engine).get_pk_constraint(table.name)["constrained_columns"]
        assert made == [column.name for column in table.primary_key]


def test_the_migrations_can_be_undone_and_done_again(engine):
    with engine.begin() as connection:
        command.downgrade(database.migrations(connection), "base")
    assert inspect(engine).get_table_names() == [database.VERSION_TABLE]

    database.migrate(engine)
    assert set(Base.metadata.tables) < set(inspect(engine).get_table_names())


def run(engine, *statements):
    with engine.begin() as connection:
        for each in statements:
            connection.execute(text(each))


def shared_version_table(engine, revision):
    run(
        engine,
        "CREATE TABLE alembic_version (version_num VARCHAR(32) PRIMARY KEY)",
        f"INSERT INTO alembic_version VALUES ('{revision}')",
    )


@pytest.mark.parametrize("theirs", ["a1b2c3", "0001"])
def test_another_applications_version_table_is_left_alone(database_url, theirs):
    engine = database.connect(database_url)
    shared_version_table(engine, theirs)
    for _ in range(2):
        database.migrate(engine)
    assert set(Base.metadata.tables) < set(inspect(engine).get_table_names())
    with engine.connect() as connection:
        assert connection.scalar(text("SELECT * FROM alembic_version")) == theirs
    engine.dispose()


def test_the_first_releases_version_table_is_moved(engine):
    with engine.begin() as connection:
        command.downgrade(database.migrations(connection), "0001")
    run(engine, f"DROP TABLE {database.VERSION_TABLE}")
    shared_version_table(engine, "0001")

    database.migrate(engine)
    assert "alembic_version" not in inspect(engine).get_table_names()
    with engine.begin() as connection:
        command.check(database.migrations(connection))


def test_it_works_through_pgbouncer_in_transaction_mode(tmp_path, postgres):
    with pgbouncer(tmp_path, postgres.new_database()) as url:
        engine = database.connect(url)
        for _ in range(9):  # psycopg would prepare a statement at its sixth use
            database.migrate(engine)
        assert set(Base.metadata.tables) < set(inspect(engine).get_table_names())
        engine.dispose()


def test_workers_that_start_together_all_migrate_safely(database_url):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", MIGRATE_WHEN_TOLD, database_url]
    workers = [subprocess.Popen(command, **pipes) for _ in range(3)]
    for worker in workers:
        worker.stdout.readline()
    for worker in workers:
        print(file=worker.stdin, flush=True)
    for worker in workers:
        worker.communicate()

    assert [worker.returncode for worker in workers] == [0, 0, 0]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://user:hid@den@127.0.0.1/db",
        "postgresql://user:hidden/db",
        "postgresql://127.0.0.1:5432/db?password=hid@den",
        "mysql://user:hidden@127.0.0.1/db",
        "hidden",
        "sqlite://",
    ],
)
def test_a_malformed_url_is_explained_without_being_quoted(url):
    with pytest.raises(ValueError, match="--database-url should be") as raised:
        database.connect(url)
    assert "den" not in database.cause(raised.value)


def test_the_service_starts_without_importing_the_database_libraries():
    probe = "import sys, app.server.worker; sys.exit('sqlalchemy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", probe]).returncode == 0


def test_the_first_releases_summaries_are_found_and_ranked_as_todays(database_url):
    engine = database.connect(database_url)
    rows = {"Zürich": (0.7, 900_000, 900_001), "old": (1, 5, 900_001), "ahead": (0, 9e10, 900_001)}
    with engine.begin() as connection:
        command.upgrade(database.migrations(connection), "0001")
        connection.execute(
            Table("cell_summaries", MetaData(), autoload_with=connection).insert(),
            [
                {"id": name, "folded_id": name.casefold(), "badness": badness, "noted_at": noted_at}
                | {"summary": {"updated_at": at}}
                for name, (badness, at, noted_at) in rows.items()
            ],
        )

    database.migrate(engine)

    for search, ids in {"": ["Zürich", "ahead", "old"], "zurich": ["Zürich"]}.items():
        found, _ = Queries(engine).ranked("cells", search, True, 0, 10)
        assert [row["id"] for row in found] == ids
    engine.dispose()
