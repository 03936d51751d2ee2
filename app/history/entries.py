"""From noted states to the rows that are stored."""

import zlib
from dataclasses import dataclass, field
from typing import Any, Literal

from app.admission import status
from app.admission.config import CellConfig
from app.contract.durations import MINUTE
from app.contract.search import folded
from app.engine.bounded import trim
from app.engine.networks.network_view import NetworkView
from app.engine.records.cell_record import StoredCell
from app.history.backlog import Note, Portion
from app.history.recorder import NetworkState

Row = dict[str, Any]
Kind = Literal["cells", "networks"]

_SNAPSHOT_BYTES_PER_SECOND = 10_000  # over all cells, before compression
_REMEMBERED_CELLS = 100_000
_FEW_TRIALS = 10
_PER_CELL = ("capacity", "threshold", "cost", "saving", "busy", "lapsed")
_RANGE = ("lowest_threshold", "highest_threshold")
_PER_CLASS = ("threshold", "offered", "blocked", "avoided", "blocking", "rate")


@dataclass
class Entries:
    kind: Kind
    deleted: dict[str, float]
    summaries: list[Row] = field(default_factory=list)
    samples: list[Row] = field(default_factory=list)
    snapshots: list[Row] = field(default_factory=list)


class CellEntries:
    """Spaces the snapshots out, so that they fill the disk no faster with more or larger cells."""

    def __init__(self) -> None:
        self._snapshot_at: dict[str, float] = {}

    def __call__(self, portion: Portion[bytes]) -> Entries:
        entries = Entries("cells", portion.deleted)
        for name in portion.deleted:
            self._snapshot_at.pop(name, None)
        for position, note in enumerate(portion.earlier + portion.latest):
            name, at, record, _ = note
            cell = StoredCell.unpack(record)
            summary, latest = cell.summary(), status.latest(cell.config, cell.state)
            if position >= len(portion.earlier):
                entries.summaries.append(_cell_summary(note, cell, summary, latest))
            if at is not None:
                key = _timed(note, at, cell.generation.hex(), summary["decisions"])
                entries.samples.append(key | {"state": _cell_state(cell.config, summary, latest)})
                if self._snapshot_due(name, at, len(record)):
                    entries.snapshots.append(key | {"record": zlib.compress(record, 1)})
        trim(self._snapshot_at, _REMEMBERED_CELLS)
        return entries

    def _snapshot_due(self, name: str, at: float, size: int) -> bool:
        spacing = size * len(self._snapshot_at) / _SNAPSHOT_BYTES_PER_SECOND
        last = self._snapshot_at.get(name)
        if last is not None and spacing > MINUTE and abs(at - last) < spacing:
            return False
        self._snapshot_at[name] = at
        return True


def network_entries(portion: Portion[NetworkState]) -> Entries:
    entries = Entries("networks", portion.deleted)
    for position, note in enumerate(portion.earlier + portion.latest):
        _, at, state, _ = note
        view = NetworkView(state.network, state.pools)
        summary = view.summary()
        if position >= len(portion.earlier):
            delivery = summary["recent_delivery"]
            badness = -1 if delivery is None else _weighed(1 - delivery, summary["plays"])
            entries.summaries.append(_summary(note, summary, badness, summary["last_feedback_at"]))
        if at is not None:
            pool = view.network.pool
            counts = {
                "channels": view.plan.channels,  # removed ones too, so that each keeps its place
                "plays": pool.plays.astype(int).tolist(),
                "acks": pool.acks.astype(int).tolist(),
            } | {each: summary[each] for each in ("airtime_seconds", "commands") if each in summary}
            key = _timed(note, at, state.network.generation, summary["plays"])
            entries.samples.append(key | {"state": counts})
    return entries


def _weighed(share: float, trials: int) -> float:
    """One loss in one is less to go by than seven in ten."""
    return share * trials / (trials + _FEW_TRIALS)


def _summary(note: Note[Any], summary: Row, badness: float, at: float | None) -> Row:
    return {
        "id": note.name,
        "folded_id": folded(note.name),
        "active_at": min(at or 0, note.noted_at),
        "badness": badness,
        "summary": summary,
        "noted_at": note.noted_at,
    }


def _timed(note: Note[Any], at: float, generation: str, progress: int) -> Row:
    return {
        "id": note.name,
        "minute": int(at // MINUTE),
        "generation": generation,
        "at": at,
        "progress": progress,
        "noted_at": note.noted_at,
        "rolled_up": False,
    }


def _cell_state(config: CellConfig, summary: Row, latest: dict[str, Row]) -> Row:
    classes = {}
    for name, call in config.classes.items():
        own = {each: summary[f"{each}_{name}"] for each in _PER_CLASS}
        extremes = {each: latest[name][each] for each in _RANGE}
        steady = set(extremes.values()) == {own["threshold"]}
        classes[name] = own | {"cap": call.max_blocking} | ({} if steady else extremes)
    return {each: summary[each] for each in _PER_CELL} | {"classes": classes}


def _cell_summary(note: Note[bytes], cell: StoredCell, summary: Row, latest: dict[str, Row]) -> Row:
    share = _cost_share(cell.config, summary, latest)
    over_cap = any(cap["state"] != "met" for cap in status.caps(cell.config, cell.state).values())
    badness = -1 if share is None else _weighed(share, summary["decisions"]) + over_cap
    rank = {"cost_share": share, "over_cap": over_cap}
    return _summary(note, summary | rank, badness, summary["updated_at"])


def _cost_share(config: CellConfig, summary: Row, latest: dict[str, Row]) -> float | None:
    """Of the weight that the latest calls offered, the share that was refused."""
    refused = offered = 0.0
    rates_known = all(summary[f"rate_{name}"] for name in config.classes)
    for name, call in config.classes.items():
        asked_about = summary[f"offered_{name}"] is not None
        blocking = latest[name]["latest_blocking"] if asked_about else summary[f"blocking_{name}"]
        if blocking is not None:
            weight = call.weight * (summary[f"rate_{name}"] if rates_known else 1)
            offered += weight
            refused += weight * blocking
    return refused / offered if offered else None
