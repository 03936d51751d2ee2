"""Rolling minutes up into hours, and deleting what is too old."""

from itertools import chain, groupby
from operator import attrgetter
from typing import Any

from sqlalchemy import Connection, Engine, bindparam, delete, func, select, update
from sqlalchemy.orm import aliased

from app.contract.durations import DAY, HOUR
from app.history.database import alone
from app.history.models import TIMED, CellSample, Timed
from app.history.series import merged

_HOURS_AT_ONCE = 100
_EXPIRED_AT_ONCE = 1_000


def tidy(engine: Engine, now: float, days: float) -> bool:
    """Do a bounded piece of the work. True if there is more."""
    more = False
    with alone(engine) as connection:
        for model in chain(*TIMED.values()):
            more |= _roll_up(connection, model, now - DAY)
            more |= _expire(connection, model, now - days * DAY)
    return more


def _roll_up(connection: Connection, model: type[Timed], before: float) -> bool:
    """Counters are cumulative, so an hour's last row lacks only the extremes of the others."""
    # An hour waits until all of it is due, so that it is read once.
    oldest = (
        select(model.id, model.generation, (model.minute - model.minute % 60).label("hour"))
        .where(~model.rolled_up, model.noted_at <= before - HOUR)
        .order_by(model.noted_at)
        .limit(_HOURS_AT_ONCE)
        .subquery()
    )
    hours = select(oldest).distinct().subquery()
    states = [CellSample.state] if model is CellSample else []
    due = connection.execute(
        select(hours, model.minute, *states)
        .join_from(
            hours, model, (model.id == hours.c.id) & (model.generation == hours.c.generation)
        )
        .where(model.minute.between(hours.c.hour, hours.c.hour + 59), model.noted_at <= before)
        .order_by(*hours.c, model.minute)
    )
    places, contents = [], []
    for (name, generation, hour), found in groupby(due, attrgetter("id", "generation", "hour")):
        rows = list(found)
        places.append({"name": name, "own": generation, "first": hour, "last": rows[-1].minute})
        contents.append({"state": merged(row.state for row in rows)} if states else {})
    if places:
        own = model.id == bindparam("name"), model.generation == bindparam("own")
        first, last = (bindparam(each, type_=model.minute.type) for each in ("first", "last"))
        earlier = model.minute >= first, model.minute < last, model.noted_at <= before
        connection.execute(delete(model).where(*own, *earlier), places)
        connection.execute(
            update(model).where(*own, model.minute == last).values(rolled_up=True),
            [place | content for place, content in zip(places, contents, strict=True)],
        )
    return bool(places)


def _expire(connection: Connection, model: type[Timed], before: float) -> bool:
    """The last expired row stays while the next does, which counts from it."""
    later = aliased(model)
    next_noted_at = (
        select(later.noted_at)
        .where(later.id == model.id, later.minute > model.minute)
        .where(later.generation == model.generation)
        .order_by(later.minute)
        .limit(1)
        .scalar_subquery()
    )
    expired: list[Any] = [
        model.rolled_up.in_([False, True]),  # for the index
        model.noted_at <= before,
        func.coalesce(next_noted_at, 0) <= before,
    ]
    some = select(model.id, model.minute, model.generation).where(*expired)
    keys = [row._asdict() for row in connection.execute(some.limit(_EXPIRED_AT_ONCE))]
    if keys:
        same = (getattr(model, key) == bindparam(key) for key in keys[0])
        connection.execute(delete(model).where(*same), keys)
    return len(keys) == _EXPIRED_AT_ONCE
