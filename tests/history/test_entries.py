from app.admission.config import CellConfig
from app.engine.records.cell_record import StoredCell
from app.history.backlog import Note, Portion
from app.history.entries import CellEntries


def snapshots_in_ten_minutes(cells, config):
    record, entries_of = StoredCell.new(config).pack(), CellEntries()
    taken = 0
    for minute in range(10):
        notes = [Note(str(cell), 60.0 * minute, record, 0.0) for cell in range(cells)]
        entries = entries_of(Portion(notes, [], {}))
        assert len(entries.samples) == cells
        taken += len(entries.snapshots)
    return taken


def test_a_few_cells_get_a_snapshot_every_minute():
    assert snapshots_in_ten_minutes(10, CellConfig(capacity=20)) == 100


def test_many_large_cells_get_fewer():
    assert snapshots_in_ten_minutes(100, CellConfig(capacity=60, algorithm="imaq")) <= 200
