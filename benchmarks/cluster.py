"""A real Redis Cluster of three shards, with TLS and a password."""

import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from benchmarks.servers import RedisServer, wait_for
from simulator_client.server import free_port

PASSWORD = "cluster-password"
_SLOTS = [(0, 5460), (5461, 10922), (10923, 16383)]


class Cluster(ExitStack):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        self.nodes: list[RedisServer] = []
        folder.mkdir(exist_ok=True)
        self._tls = certificate, key = folder / "certificate.pem", folder / "key.pem"
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
        names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"]
        files = ["-out", str(certificate), "-keyout", str(key)]
        subprocess.run(
            ["openssl", *request.split(), *names, *files], check=True, capture_output=True
        )

    def __enter__(self) -> Self:
        try:
            for slots in _SLOTS:
                _ask(self._add_node(), "ADDSLOTSRANGE", *slots)
            self._settle()
        except BaseException:
            self.close()
            raise
        self.url = self.nodes[0].url
        return self

    def add_replica(self, primary: RedisServer) -> RedisServer:
        replica = self._add_node()
        self._settle()
        _ask(replica, "REPLICATE", _id(primary))
        replica.wait_until_in_step(primary)
        # The others vote only for a replica that they know of.
        wait_for(lambda: all("slave" in _ask(node, "NODES") for node in self.nodes))
        return replica

    def promote(self, replica: RedisServer, *how: str) -> None:
        _ask(replica, "FAILOVER", *how)
        wait_for(lambda: replica.admin.info("replication")["role"] == "master")

    def reshard(self, source: RedisServer, target: RedisServer, slots: int) -> None:
        login = ["--tls", "--cacert", str(self._tls[0]), "-a", PASSWORD]
        move = ["--cluster-from", _id(source), "--cluster-to", _id(target), "--cluster-yes"]
        command = [
            "--cluster",
            "reshard",
            f"127.0.0.1:{source.port}",
            "--cluster-slots",
            str(slots),
        ]
        subprocess.run(["redis-cli", *login, *command, *move], check=True, capture_output=True)

    def _add_node(self) -> RedisServer:
        bus = str(free_port())
        options = [
            "--cluster-enabled",
            "yes",
            "--cluster-port",
            bus,
            "--cluster-node-timeout",
            "2000",
        ]
        node = RedisServer(self._folder / bus, *options, password=PASSWORD, tls=self._tls)
        self.enter_context(node)
        for other in self.nodes:
            _ask(other, "MEET", "127.0.0.1", node.port, bus)
        self.nodes.append(node)
        return node

    def _settle(self) -> None:
        def sees_all(node: RedisServer) -> bool:
            known = _ask(node, "NODES")
            return "cluster_state:ok" in _ask(node, "INFO") and all(
                _id(other) in known for other in self.nodes
            )

        wait_for(lambda: all(map(sees_all, self.nodes)))


def _id(node: RedisServer) -> str:
    return _ask(node, "MYID")


def _ask(node: RedisServer, *words: object) -> str:
    reply: bytes = node.admin.execute_command("CLUSTER", *words)  # type: ignore[no-untyped-call]
    return reply.decode()
