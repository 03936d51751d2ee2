import re
from pathlib import Path

import psycopg

from tests.support.clients import patient_client
from tests.support.known_traffic import START, history, make_cell, play

PAGE = Path(__file__).parents[2] / "docs" / "dashboard.md"


def test_the_recipes_queries_run_on_postgresql(server_on_postgres):
    series, worst = re.findall(r"```sql\n(.*?)```", PAGE.read_text(), re.DOTALL)
    series = series.replace("$__unixEpochFilter(at)", f"at >= {START} AND at <= {START + 60}")
    with patient_client(server_on_postgres) as client:
        make_cell(client, "pier")
        play(client, "pier", range(2))
        history(client, "cells", "pier", 10)

    with psycopg.connect(server_on_postgres.database_url) as connection:
        rows = {(at.timestamp(), *rest) for at, *rest in connection.execute(series)}
        assert rows == {(START + 40, "new", 1 / 3), (START + 40, "handoff", 0.5)}
        assert dict(connection.execute(worst).fetchall())["pier"] > 0
