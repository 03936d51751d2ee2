from concurrent.futures import ThreadPoolExecutor

import psycopg

from benchmarks.servers import wait_for
from simulator_client.server import Server
from tests.support.clients import patient_client
from tests.support.known_traffic import START, calls, history, make_cell, play
from tests.support.postgres_server import PASSWORD, PostgresServer


def test_two_replicas_count_nothing_twice(tmp_path, own_redis, database_url):
    options = ["--redis-url", own_redis.url, "--database-url", database_url]
    starting = [Server(tmp_path / each, options) for each in "ab"]
    with starting[0] as a, starting[1] as b, patient_client(a) as one, patient_client(b) as two:
        make_cell(one, "c")
        one.put_network("n", channels=[1, 2])

        def send(client, channel, minute):
            client.admit_batch(calls("c", [minute]))
            report = {"channel": channel, "plays": 4, "acks": channel, "at": START + 60 * minute}
            client.feedback("n", f"device {channel}", **report)

        with ThreadPoolExecutor(2) as threads:
            for minute in range(20):
                list(threads.map(send, (one, two), (1, 2), (minute, minute)))

        wait_for(lambda: [row["cost"] for row in two.rows("cells", "c", "history")] == [22] * 20)
        totals = history(two, "networks", "n", 160, step=3_600)
        assert [(row["plays"], row["acks"]) for row in totals] == [(80, 20), (80, 40)]


def test_decisions_go_on_while_the_database_is_away_and_history_catches_up(tmp_path):
    with PostgresServer() as postgres:
        url = postgres.new_database()
        postgres.stop()
        with Server(tmp_path, ["--database-url", url]) as server, patient_client(server) as client:
            make_cell(client, "c")
            for outage in (range(3), range(3, 6)):  # at the start, and later
                play(client, "c", outage)
                refused = client.http.get("/cells/c/history")
                assert refused.status_code == 503
                assert "history database" in refused.json()["detail"]
                postgres.start()
                assert len(history(client, "cells", "c", 5 * outage.stop)) == outage.stop
                postgres.stop()

    log = server.log.read_text()
    assert "history is unavailable" in log and "history is available" in log
    assert PASSWORD not in log


def test_decisions_go_on_while_the_database_hangs(server_on_postgres, name):
    with patient_client(server_on_postgres) as client:
        make_cell(client, name)
        play(client, name, [0])
        history(client, "cells", name, 5)
        with psycopg.connect(server_on_postgres.database_url) as connection:
            connection.execute("LOCK TABLE cell_samples")
            play(client, name, range(1, 4))
            assert client.http.get(f"/cells/{name}/history").status_code == 503
            play(client, name, range(4, 6))

        assert len(history(client, "cells", name, 30)) == 6
