"""A real PostgreSQL server for tests."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg

from benchmarks.servers import wait_for
from simulator_client.server import free_port

PASSWORD = "hidden-s3cret"


def _program(name):
    found = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default="")
    assert found, "these tests need PostgreSQL's server: apt install postgresql"
    return str(found)


def answers(url):
    try:
        psycopg.connect(url).close()
    except psycopg.OperationalError:
        return False
    return True


class PostgresServer:
    def __init__(self):
        self.port = free_port()
        # It refuses to run as root, and another user can't enter pytest's folders.
        self._user = "nobody" if os.geteuid() == 0 else None
        self._folder = Path(tempfile.mkdtemp(prefix="guardband-postgres-"))

    def __enter__(self):
        if self._user:
            shutil.chown(self._folder, self._user)
        (self._folder / "password").write_text(PASSWORD)
        options = ["--username", "guardband", "--pwfile", "password", "--auth", "scram-sha-256"]
        options += ["--encoding", "UTF8", "--no-locale", "--no-sync"]
        assert self._run("initdb", "-D", "data", *options).wait() == 0, self._log.read_text()
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]
        self._process = self._run("postgres", "-D", "data", *options)
        wait_for(self._answers)

    def stop(self):
        self._process.send_signal(signal.SIGINT)  # doesn't wait for clients
        self._process.wait()

    def new_database(self):
        """Its URL."""
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    @property
    def _log(self):
        return self._folder / "log"

    def _url(self, database):
        return f"postgresql://guardband:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def _run(self, program, *arguments):
        with self._log.open("a") as log:
            command = [_program(program), *arguments]
            return subprocess.Popen(
                command, cwd=self._folder, user=self._user, stdout=log, stderr=log
            )

    def _answers(self):
        assert self._process.poll() is None, self._log.read_text()
        return answers(self._url("postgres"))
