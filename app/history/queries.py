"""The queries of the routes and of the sweep."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby, pairwise
from operator import attrgetter
from typing import Any

from sqlalchemy import JSON, Engine, case, delete, func, literal_column, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import aliased

from app.contract.durations import DAY, HOUR, MINUTE
from app.contract.search import folded
from app.history.entries import Kind, Row
from app.history.models import SAMPLES, SUMMARIES, CellSample, CellSnapshot, CellSummary, Sample
from app.history.series import Interval, merged

_LATEST_SAMPLES = 9
_IDS_AT_ONCE = 500


class Queries:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def ranked(
        self, kind: Kind, search: str, worst_first: bool, offset: int, limit: int
    ) -> tuple[list[Row], int]:
        """A page of summaries, and how many match in all. The longer idle, the further down."""
        model = SUMMARIES[kind]
        matches = [model.folded_id.contains(folded(search), autoescape=True)]
        counted = select(func.count(), func.max(model.active_at)).where(*matches)
        [(total, newest)] = self._all(counted)
        idle = (newest or 0) - model.active_at
        days_idle = case((idle < HOUR, -1), else_=func.round(idle / DAY))
        order = [days_idle, model.badness.desc()] if worst_first else []
        page = select(model.id, model.summary).where(*matches).order_by(*order, model.id)
        found = self._all(page.offset(offset).limit(limit))
        return [{"id": name} | summary for name, summary in found], total

    def last_active_cell(self) -> str:
        query = select(CellSummary.id).order_by(CellSummary.active_at.desc()).limit(1)
        return next((name for (name,) in self._all(query)), "")

    def summaries(self, kind: Kind, after: str, until: str | None, limit: int) -> dict[str, Row]:
        model = SUMMARIES[kind]
        query = select(model.id, model.summary).where(model.id > after)
        if until is not None:
            query = query.where(model.id <= until)
        return dict(self._all(query.order_by(model.id).limit(limit)))

    def unlist(self, kind: Kind, names: list[str], until: float) -> None:
        """Drop summaries, unless they were noted after a time."""
        model = SUMMARIES[kind]
        with self._engine.begin() as connection:
            connection.execute(delete(model).where(model.id.in_(names), model.noted_at <= until))

    def add_samples(self, samples: dict[Kind, list[Row]]) -> None:
        """Those that are already there are passed over."""
        insert = (sqlite if self._engine.name == "sqlite" else postgresql).insert
        with self._engine.begin() as connection:
            for kind, rows in samples.items():
                connection.execute(insert(SAMPLES[kind]).on_conflict_do_nothing(), rows)

    def latest_traffic(self, kind: Kind, name: str, period: float) -> float:
        """Where the last period ends. A simulated time that is alone in its period is a stray."""
        model = SAMPLES[kind]
        query = select(model.at, model.noted_at).where(model.id == name, model.at >= 0)
        latest = self._all(query.order_by(model.noted_at.desc()).limit(_LATEST_SAMPLES))
        if not latest:
            return 0
        (newest, now), times = latest[0], sorted(at for at, _ in latest)
        believed = [at for before, at in pairwise(times) if at - before <= period]
        if abs(newest - now) < HOUR:
            believed.append(newest)
        return float(max(believed or [at for at in times if at <= now] or times[:1]))

    def minutes_for(self, kind: Kind, name: str, start: float, end: float, points: int) -> int:
        """The shortest step of 1, 2, 4... minutes that gives no more than so many points."""
        model = SAMPLES[kind]
        within = model.minute.between(int(start // MINUTE), int(end // MINUTE))
        found = self._all(select(model.minute).where(model.id == name, within))
        minutes, steps = 1, {each for (each,) in found}
        while len(steps) > points:
            minutes, steps = 2 * minutes, {each // 2 for each in steps}
        return minutes

    def intervals(
        self,
        kind: Kind,
        name: str,
        start: float,
        end: float,
        minutes: int,
        after: str = "",
        limit: int | None = None,
    ) -> list[Interval]:
        """In order of time, from after a cursor."""
        paired = _paired(SAMPLES[kind], [name], start, end, minutes)
        *_, since, earlier_progress, _ = paired.c
        just_restored = since.is_(None) & paired.c.progress.is_not_distinct_from(earlier_progress)
        query = select(paired).where(paired.c.at.between(start, end), ~just_restored)
        if after:
            at, _, generation = after.partition("_")
            same_time = (paired.c.at == float(at)) & (paired.c.generation > generation)
            query = query.where((paired.c.at > float(at)) | same_time)
        query = query.order_by(paired.c.at, paired.c.generation).limit(limit)
        found = [Interval(*row) for row in self._all(query)]
        if kind == "cells" and minutes > 1 and found:
            return self._with_extremes(name, found, start, minutes)
        return found

    def _with_extremes(
        self, name: str, intervals: list[Interval], start: float, minutes: int
    ) -> list[Interval]:
        model = CellSample
        earliest, end = max(min(each.began for each in intervals), start), intervals[-1].at
        query = select(model.generation, model.minute, model.state).where(
            model.id == name,
            model.minute.between(int(earliest // MINUTE), int(end // MINUTE)),
            model.at.between(earliest, end),
        )
        steps = defaultdict(list)
        for generation, minute, state in self._all(query.order_by(model.minute)):
            steps[generation, minute // minutes].append(state)
        return [
            each._replace(
                state=merged([*steps[each.generation, each.at // MINUTE // minutes], each.state])
            )
            for each in intervals
        ]

    def intervals_of_all_cells(self, start: float, end: float) -> list[Interval]:
        """They cover the range. Only for a cell that was reset in it is more than its ends read."""
        model, probe = CellSample, aliased(CellSample)
        first, last = int(start // MINUTE), int(end // MINUTE)

        def minute(order: Any, *conditions: Any) -> Any:
            query = select(probe.minute).where(probe.id == CellSummary.id, *conditions)
            return query.order_by(order).limit(1).scalar_subquery().label(None)

        within = probe.minute.between(first, last), probe.at.between(start, end)
        ends = select(
            CellSummary.id,
            minute(probe.minute.desc(), probe.minute <= first, probe.at < start),
            minute(probe.minute, *within),
            minute(probe.minute.desc(), *within),
        ).subquery()
        name, *minutes = ends.c
        query = (
            select(model.id, model.generation, model.at, model.progress, model.state)
            .join_from(ends, model, (model.id == name) & model.minute.in_(minutes))
            .order_by(model.id, model.minute)
        )
        intervals, restarted = [], []
        for cell, own in groupby(self._all(query), attrgetter("id")):
            samples = list(own)
            if samples[0].at < 0 or any(
                one.generation != next_one.generation or one.progress > next_one.progress
                for one, next_one in pairwise(samples)
            ):
                restarted.append(cell)
            elif start <= samples[-1].at <= end:
                before = samples[0][2:] if samples[0].at < start else (None, None, None)
                intervals.append(Interval(samples[-1].generation, start, *samples[-1][2:], *before))
        for index in range(0, len(restarted), _IDS_AT_ONCE):
            names = restarted[index : index + _IDS_AT_ONCE]
            paired = _paired(model, names, start, end, DAY // MINUTE)
            found = self._all(select(paired).where(paired.c.at.between(start, end)))
            intervals += [Interval(*row) for row in found]
        return intervals

    def snapshot(self, name: str, at: float) -> tuple[float, bytes] | None:
        """The last one at or before a time."""
        model = CellSnapshot
        query = (
            select(model.at, model.record)
            .where(model.id == name, model.minute <= int(at // MINUTE), model.at <= at)
            .order_by(model.minute.desc(), model.noted_at.desc())
        )
        return next(iter(self._all(query.limit(1))), None)

    def _all(self, query: Any) -> Sequence[Any]:
        with self._engine.connect() as connection:
            return connection.execute(query).all()


def _paired(model: type[Sample], names: list[str], start: float, end: float, minutes: int) -> Any:
    """The last sample of each step, with the one before it. A step is cut at `start` and `end`.

    "Before" is by the counters and over the whole history, so each call is in exactly one
    interval, whatever the range and the page, and even if `at` has jumped about.
    """
    first_minute = case((model.rolled_up, model.minute - model.minute % 60), else_=model.minute)
    ends = (
        select(
            model.id,
            model.generation,
            func.max(model.minute).label("minute"),
            (func.min(first_minute) * MINUTE).label("began"),
        )
        .where(model.id.in_(names))
        .group_by(
            model.id,
            model.generation,
            model.minute // literal_column(str(minutes), model.minute.type),
            model.at < start,
            model.at > end,
        )
        .subquery()
    )

    def before(column: Any, **options: Any) -> Any:
        lag, order = func.lag(column, **options), (model.progress, model.minute)
        return lag.over(partition_by=(model.id, model.generation), order_by=order).label(None)

    own = (model.generation, ends.c.began, model.at, model.progress, model.state)
    since = case((model.at >= 0, model.at))  # a restored generation's origin has no time
    same = [getattr(model, key) == ends.c[key] for key in ("id", "minute", "generation")]
    return (
        select(*own, before(since), before(model.progress), before(model.state, type_=JSON))
        .where(*same)
        .subquery()
    )
