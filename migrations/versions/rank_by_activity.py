"""When each cell and network was last active, and ids without their accents."""

from collections.abc import Callable

import sqlalchemy as sa
from alembic import op

from app.contract.search import folded

revision = "0002"
down_revision = "0001"

_SUMMARIES = ["cell_summaries", "network_summaries"]


def upgrade() -> None:
    for name in _SUMMARIES:
        op.add_column(name, sa.Column("active_at", sa.Double, nullable=False, server_default="0"))
        summary, noted_at = sa.column("summary", sa.JSON), sa.column("noted_at", sa.Double)
        updated_at = sa.func.coalesce(summary["updated_at"].as_float(), 0)
        table = sa.table(name, summary, noted_at, sa.column("active_at"))
        op.execute(
            table.update().values(
                active_at=sa.case((updated_at < noted_at, updated_at), else_=noted_at)
            )
        )
        _refold(name, folded)


def downgrade() -> None:
    for name in _SUMMARIES:
        op.drop_column(name, "active_at")
        _refold(name, str.casefold)


def _refold(name: str, fold: Callable[[str], str]) -> None:
    table, connection = sa.table(name, sa.column("id"), sa.column("folded_id")), op.get_bind()
    changes = [
        {"name": each, "folded_id": fold(each)}
        for each, old in connection.execute(table.select())
        if fold(each) != old
    ]
    if changes:
        connection.execute(table.update().where(table.c.id == sa.bindparam("name")), changes)
