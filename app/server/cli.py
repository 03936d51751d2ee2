"""`guardband`. Each command imports what it needs, so that `--help` is quick."""

import ipaddress
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from app.contract.roles import ADMIN, CONTROLLER, READER
from app.server.settings import Settings
from app.store.protocol import StoreError
from integrations.bridge import cli as bridge

_KEY_CHARACTERS = 16
_DEFAULT = Settings()

commands = typer.Typer(
    help="Call admission and channel choice, learned from feedback.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
commands.add_typer(bridge.commands, name="bridge")


@bridge.commands.callback()
def _log_as_json() -> None:
    from app.server import logs

    logs.configure()


def _option(name: str, text: str, **more: Any) -> Any:
    return typer.Option(envvar=f"GUARDBAND_{name}", help=text, **more)


RedisUrl = Annotated[
    str | None,
    _option("REDIS_URL", "Redis, or any node of a cluster. Default: the embedded store."),
]
DataDir = Annotated[Path, _option("DATA_DIR", "For the SQLite files.", file_okay=False)]
AcceptDataLoss = Annotated[
    bool,
    typer.Option(
        "--accept-data-loss",
        envvar="GUARDBAND_ACCEPT_DATA_LOSS",
        help="Begin on a Redis that has neither an append-only file nor a replica.",
    ),
]
Other = Annotated[str, typer.Argument(help="A backup file, or a Redis URL.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace cells and networks that are already there.")
]


@commands.command()
def serve(
    host: Annotated[str, _option("HOST", "Beyond loopback, API keys are needed.")] = "127.0.0.1",
    port: Annotated[int, _option("PORT", "The TCP port.", min=1, max=65535)] = 8000,
    workers: Annotated[int, _option("WORKERS", "Processes: one per core.", min=1)] = 1,
    redis_url: RedisUrl = None,
    accept_data_loss: AcceptDataLoss = False,
    database_url: Annotated[
        str | None, _option("DATABASE_URL", "PostgreSQL for history. Default: a SQLite file.")
    ] = None,
    data_dir: DataDir = _DEFAULT.data_dir,
    admin_keys: Annotated[str, _option("ADMIN_KEYS", "Comma-separated. May do anything.")] = "",
    controller_keys: Annotated[str, _option("CONTROLLER_KEYS", "May decide and read.")] = "",
    read_keys: Annotated[str, _option("READ_KEYS", "May only read.")] = "",
    deadline_ms: Annotated[
        int, _option("DEADLINE_MS", "How long a silent store may delay a decision.", min=10)
    ] = _DEFAULT.deadline_ms,
    retry_window: Annotated[
        int, _option("RETRY_WINDOW", "Seconds for which a request id is remembered.", min=1)
    ] = _DEFAULT.retry_window,
    queue_limit: Annotated[
        int, _option("QUEUE_LIMIT", "Waiting requests beyond which a worker gives 503.", min=1)
    ] = _DEFAULT.queue_limit,
    max_devices: Annotated[
        int, _option("MAX_DEVICES", "The most devices in one network.", min=1)
    ] = _DEFAULT.max_devices,
    history_days: Annotated[
        float, _option("HISTORY_DAYS", "How long history is kept.", min=0.001, max=36_500)
    ] = _DEFAULT.history_days,
    decision_log: Annotated[
        Path | None, _option("DECISION_LOG", "Append each request and answer here.", dir_okay=False)
    ] = None,
) -> None:
    """Run the service."""
    roles = _roles({READER: read_keys, CONTROLLER: controller_keys, ADMIN: admin_keys})
    if not roles and not _is_loopback(host):
        raise typer.BadParameter(
            "listening beyond loopback needs API keys: set GUARDBAND_ADMIN_KEYS",
            param_hint="--host",
        )
    if database_url and not database_url.startswith(("postgres", "sqlite")):
        raise typer.BadParameter("it should start with postgresql://", param_hint="--database-url")
    settings = Settings(
        redis_url=redis_url,
        accept_data_loss=accept_data_loss,
        database_url=database_url,
        data_dir=data_dir,
        roles=roles,
        deadline_ms=deadline_ms,
        retry_window=retry_window,
        queue_limit=queue_limit,
        max_devices=max_devices,
        history_days=history_days,
        decision_log=decision_log,
    )
    from app.server.start import run

    run(settings, host, port, workers)


@commands.command()
def backup(
    to: Other,
    redis_url: RedisUrl = None,
    data_dir: DataDir = _DEFAULT.data_dir,
    overwrite: Overwrite = False,
    accept_data_loss: AcceptDataLoss = False,
) -> None:
    """Copy all that was learned out of the service's store. It may keep running."""
    from app.server.backup import back_up, location

    own = Settings(redis_url=redis_url, data_dir=data_dir).store_location
    back_up(own, location(to), overwrite, accept_data_loss)


@commands.command()
def restore(
    source: Other,
    redis_url: RedisUrl = None,
    data_dir: DataDir = _DEFAULT.data_dir,
    overwrite: Overwrite = False,
    accept_data_loss: AcceptDataLoss = False,
) -> None:
    """Copy a backup, or another store, into the service's store. It may keep running."""
    from app.server.backup import location, restore

    own = Settings(redis_url=redis_url, data_dir=data_dir).store_location
    restore(location(source), own, overwrite, accept_data_loss)


@commands.command("compile")
def compile_learners() -> None:
    """Compile the learners now, so that the first start needn't."""
    from app.server.warmup import compile_all

    compile_all()


def _roles(keys_by_role: dict[str, str]) -> dict[str, str]:
    roles: dict[str, str] = {}
    for role, keys in keys_by_role.items():
        for key in filter(None, map(str.strip, keys.split(","))):
            if len(key) < _KEY_CHARACTERS or not (key.isascii() and key.isprintable()):
                raise typer.BadParameter(
                    f"each {role} key needs {_KEY_CHARACTERS} or more ASCII characters"
                )
            if roles.setdefault(key, role) != role:
                raise typer.BadParameter(f"one key is both {roles[key]} and {role}")
    return roles


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def cli() -> None:
    # Kubernetes sets this in every pod beside a Service named guardband. It isn't our option.
    if "://" in os.environ.get("GUARDBAND_PORT", ""):
        del os.environ["GUARDBAND_PORT"]
    try:
        commands(prog_name="guardband")
    except (StoreError, OSError) as error:
        sys.exit(f"guardband: {error}")
