"""Cell records with a sound checksum that still can't be served."""

import sqlite3
from contextlib import closing

import pytest

from app.admission.config import CellConfig
from app.engine.records import envelope, keys
from app.engine.records.cell_record import StoredCell
from app.store.protocol import STAMP
from tests.formats.release import RELEASES, Release

SOUND = StoredCell.new(CellConfig(capacity=5, algorithm="imaq")).pack()[STAMP:]
DAMAGED = {
    "no header": lambda first: SOUND[:5],
    "cut short": lambda first: SOUND[:-40],
    "another size of state": lambda first: SOUND.replace(b'"imaq",5', b'"imaq",9').replace(
        b":5,", b":9,"
    ),
    "no schema": lambda first: SOUND.replace(b'"imaq",5', b'"imaq";5'),
    "wild visits": lambda first: SOUND + b"\xff" * 1_000,
    "format 1, cut short": lambda first: first[:-900],
    "format 1, of another size": lambda first: first.replace(b'"capacity":20', b'"capacity":21'),
}
LATER = {
    "tally": SOUND.replace(b'[2,2,"imaq"', b'[3,2,"imaq"'),
    "learner": SOUND.replace(b'[2,2,"imaq"', b'[2,3,"imaq"'),
    "algorithm": SOUND.replace(b'"imaq"', b'"next"'),
}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    release = Release(RELEASES[0], tmp_path_factory.mktemp("release"))
    with closing(sqlite3.connect(release.store)) as store:
        return dict(store.execute("SELECT key, value FROM records"))[keys.cell("imaq")][STAMP:]


def error_beside_a_sound_cell(client, redis_server, name, body, call=None):
    client.put_cell(f"{name}-sound", capacity=5)
    redis_server.admin.set(keys.cell(name), envelope.seal(body))
    calls = [{"cell_id": each} | (call or {"busy": 0}) for each in (name, f"{name}-sound")]
    failed, answered = client.admit_batch(calls, check=False)
    assert (failed["error"]["status"], answered["admit"]) == (409, True)
    return failed["error"]["detail"]


@pytest.mark.parametrize("damage", DAMAGED)
def test_an_unreadable_record_fails_alone_and_can_be_reset(
    client, redis_server, name, first, damage
):
    assert "damaged" in error_beside_a_sound_cell(
        client, redis_server, name, DAMAGED[damage](first)
    )
    client.put_cell(name, capacity=5, reset=True)
    assert client.admit(name, 0).admit


@pytest.mark.parametrize("part", LATER)
def test_a_later_version_is_refused_and_left_as_it_is(client, redis_server, name, part):
    assert "upgrade" in error_beside_a_sound_cell(client, redis_server, name, LATER[part])
    assert client.http.put(f"/cells/{name}?reset=true", json={"capacity": 5}).status_code == 409
    assert client.http.delete(f"/cells/{name}").status_code == 409
    assert redis_server.admin.get(keys.cell(name)) == envelope.seal(LATER[part])


@pytest.mark.parametrize(
    ("written", "cause"), [(b'"a_later_":5', "upgrade"), (b'"capacity";5', "damaged")]
)
def test_settings_that_only_a_counted_call_reads_fail_it_alone(
    client, redis_server, name, written, cause
):
    body = SOUND.replace(b'"capacity":5', written)
    assert cause in error_beside_a_sound_cell(client, redis_server, name, body, {"call_id": "a"})
    assert redis_server.admin.get(keys.cell(name)) == envelope.seal(body)
