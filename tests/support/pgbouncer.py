"""A real PgBouncer in transaction mode, in front of a database."""

import os
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

from benchmarks.servers import system_program, wait_for
from simulator_client.server import free_port
from tests.support.postgres_server import answers

CONFIGURATION = """
[databases]
* = host=127.0.0.1 port={database.port} user={database.username} password={database.password}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 1
; So that no transaction finds what an earlier one left on its connection.
server_reset_query_always = 1
"""


@contextmanager
def pgbouncer(folder, url):
    """Gives the database's URL through it."""
    database, port, file = urlsplit(url), free_port(), folder / "pgbouncer.ini"
    file.write_text(CONFIGURATION.format(database=database, port=port))
    pooled = url.replace(f":{database.port}/", f":{port}/")
    user = ["--user", "nobody"] if os.geteuid() == 0 else []  # it refuses to run as root
    with subprocess.Popen([system_program("pgbouncer"), "--quiet", *user, file]) as process:
        try:
            wait_for(lambda: answers(pooled))
            yield pooled
        finally:
            process.kill()
