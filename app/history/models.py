"""The history's tables.

Counters are cumulative within a generation, so a sample that several workers write, or that is
lost, changes no total. `at` is the requests' time, which may be simulated. `noted_at` is the
server's clock, and the only time that retention looks at.
"""

from typing import Any, ClassVar

from sqlalchemy import JSON, BigInteger, Double, Index, LargeBinary, MetaData, Text
from sqlalchemy.orm import DeclarativeBase, Mapped, declared_attr, mapped_column

# Sorts by UTF-8 bytes, as the store does.
_ID = Text().with_variant(Text(collation="C"), "postgresql")


class Base(DeclarativeBase):
    metadata = MetaData()
    type_annotation_map: ClassVar[dict[Any, Any]] = {str: Text, int: BigInteger, float: Double}


class Summary(Base):
    """The latest state of each cell or network, for searching and ranking."""

    __abstract__ = True

    id: Mapped[str] = mapped_column(_ID, primary_key=True)
    folded_id: Mapped[str]  # the databases fold only ASCII
    badness: Mapped[float]
    active_at: Mapped[float] = mapped_column(server_default="0")  # an `at`, but not in the future
    summary: Mapped[dict[str, Any]] = mapped_column(JSON)
    noted_at: Mapped[float]

    @declared_attr.directive
    def __table_args__(cls) -> tuple[Index]:
        return (Index(f"{cls.__tablename__}_by_badness", "badness", "id"),)


class Timed(Base):
    """The state that was furthest along in a minute."""

    __abstract__ = True

    id: Mapped[str] = mapped_column(_ID, primary_key=True, sort_order=-1)
    minute: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)
    generation: Mapped[str] = mapped_column(primary_key=True, sort_order=-1)
    at: Mapped[float]
    progress: Mapped[int]  # a cell's decisions, or a network's plays
    noted_at: Mapped[float]
    rolled_up: Mapped[bool]  # it stands for its whole hour

    @declared_attr.directive
    def __table_args__(cls) -> tuple[Index]:
        return (Index(f"{cls.__tablename__}_by_age", "rolled_up", "noted_at"),)


class Sample(Timed):
    __abstract__ = True

    state: Mapped[dict[str, Any]] = mapped_column(JSON)


class CellSummary(Summary):
    __tablename__ = "cell_summaries"


class CellSample(Sample):
    __tablename__ = "cell_samples"


class CellSnapshot(Timed):
    __tablename__ = "cell_snapshots"

    record: Mapped[bytes] = mapped_column(LargeBinary)  # as in the store, and compressed


class NetworkSummary(Summary):
    __tablename__ = "network_summaries"


class NetworkSample(Sample):
    __tablename__ = "network_samples"


SUMMARIES: dict[str, type[Summary]] = {"cells": CellSummary, "networks": NetworkSummary}
SAMPLES: dict[str, type[Sample]] = {"cells": CellSample, "networks": NetworkSample}
TIMED: dict[str, list[type[Timed]]] = {
    "cells": [CellSample, CellSnapshot],
    "networks": [NetworkSample],
}
