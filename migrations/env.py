"""Alembic runs this, on a connection that the service has opened and locked."""

from alembic import context

from app.history.database import VERSION_TABLE
from app.history.models import Base

context.configure(
    context.config.attributes["connection"],
    target_metadata=Base.metadata,
    version_table=VERSION_TABLE,
)
with context.begin_transaction():
    context.run_migrations()
