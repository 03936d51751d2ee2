"""Connecting to the history's database, and bringing its tables up to date."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

import orjson
from alembic import command
from alembic.config import Config
from sqlalchemy import (
    URL,
    Connection,
    Engine,
    create_engine,
    event,
    func,
    inspect,
    make_url,
    select,
)
from sqlalchemy.exc import ArgumentError, DBAPIError

from app.store.urls import without_secrets

VERSION_TABLE = "guardband_alembic_version"

_DRIVERS = {
    "sqlite": "sqlite",
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "postgresql+psycopg": "postgresql+psycopg",
}
# A server that vanishes is given up in seconds, not in the kernel's quarter of an hour.
_POSTGRESQL_DEFAULTS = {
    "connect_timeout": "3",
    "keepalives_idle": "10",
    "tcp_user_timeout": "15000",
    "application_name": "guardband",
    "client_encoding": "utf8",
}
_LOCK = int.from_bytes(b"guardban")


def connect(address: str) -> Engine:
    url = _parse(address)
    engine = create_engine(
        url,
        pool_size=4,
        max_overflow=0,
        pool_timeout=3,
        pool_pre_ping=url.drivername != "sqlite",
        # A pooler such as PgBouncer may give each transaction another connection.
        connect_args={} if url.drivername == "sqlite" else {"prepare_threshold": None},
        hide_parameters=True,
        json_serializer=lambda value: orjson.dumps(value).decode(),
        json_deserializer=orjson.loads,
    )
    if url.drivername == "sqlite":
        event.listen(engine, "connect", _set_up_sqlite)
    return engine


@contextmanager
def alone(engine: Engine) -> Iterator[Connection]:
    """A transaction that only one worker, of all the replicas, is in at a time."""
    with engine.begin() as connection:
        if engine.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(select(func.pg_advisory_xact_lock(_LOCK)))
        yield connection


def migrations(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "migrations:")
    return config


def migrate(engine: Engine) -> None:
    with alone(engine) as connection:
        _leave_shared_version_table(connection)
        command.upgrade(migrations(connection), "head")


def _leave_shared_version_table(connection: Connection) -> None:
    """The first release noted its one revision under Alembic's usual name, which others use too."""
    tables = inspect(connection).get_table_names()
    if VERSION_TABLE in tables or "cell_snapshots" not in tables:
        return
    command.stamp(migrations(connection), "0001")
    if "alembic_version" in tables:
        connection.exec_driver_sql("DELETE FROM alembic_version WHERE version_num = '0001'")
        if not connection.exec_driver_sql("SELECT 1 FROM alembic_version").all():
            connection.exec_driver_sql("DROP TABLE alembic_version")


def cause(error: Exception) -> str:
    """One line for the log, without the statement."""
    reason = error.orig if isinstance(error, DBAPIError) else error
    return f"{type(reason).__name__}: {reason}".splitlines()[0]


def _parse(address: str) -> URL:
    # The parser's and the driver's own complaints would quote a piece of the password.
    malformed = ValueError(
        "--database-url should be postgresql://user:password@host/database or sqlite:///file,"
        " with any @ in the password written as %40"
    )
    try:
        url = make_url(address)
        url = url.set(drivername=_DRIVERS[url.drivername])
    except (ArgumentError, KeyError, ValueError):
        raise malformed from None
    if url.drivername == "sqlite":
        if url.database in (None, "", ":memory:"):
            raise malformed
        return url
    after_login = address.partition("://")[2].partition(":")[2].partition("@")[2]
    if "@" in after_login or without_secrets(address).endswith("..."):
        raise malformed
    return url.set(query={**_POSTGRESQL_DEFAULTS, **url.query})


def _set_up_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = NORMAL")
    # A log of 2 MB, which shrinks back to that: it may share a small disk with the store.
    connection.execute("PRAGMA wal_autocheckpoint = 500")
    connection.execute(f"PRAGMA journal_size_limit = {2 * 2**20}")
