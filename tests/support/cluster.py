"""A real Redis Cluster of three shards, with TLS and a password."""

import subprocess
from contextlib import ExitStack

from benchmarks.servers import RedisServer, wait_for
from simulator_client.server import free_port

PASSWORD = "cluster-password"
_SLOTS = [(0, 5460), (5461, 10922), (10923, 16383)]


class Cluster(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder, self.nodes = folder, []
        self._tls = certificate, key = folder / "certificate.pem", folder / "key.pem"
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
        names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"]
        files = ["-out", certificate, "-keyout", key]
        subprocess.run(
            ["openssl", *request.split(), *names, *files], check=True, capture_output=True
        )

    def __enter__(self):
        try:
            for slots in _SLOTS:
                self._add_node().admin.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
            self._settle()
        except BaseException:
            self.close()
            raise
        self.url = self.nodes[0].url
        return self

    def add_replica(self, primary):
        replica = self._add_node()
        self._settle()
        replica.admin.execute_command("CLUSTER", "REPLICATE", _id(primary))
        wait_for(lambda: replica.admin.info("replication").get("master_link_status") == "up")
        # The others vote only for a replica that they know of.
        for node in self.nodes:
            wait_for(lambda node=node: b"slave" in node.admin.execute_command("CLUSTER", "NODES"))
        return replica

    def reshard(self, source, target, slots):
        login = ["--tls", "--cacert", self._tls[0], "-a", PASSWORD]
        move = ["--cluster-from", _id(source), "--cluster-to", _id(target), "--cluster-yes"]
        command = [
            "--cluster",
            "reshard",
            f"127.0.0.1:{source.port}",
            "--cluster-slots",
            str(slots),
        ]
        subprocess.run(["redis-cli", *login, *command, *move], check=True, capture_output=True)

    def _add_node(self):
        bus = str(free_port())
        options = [
            "--cluster-enabled",
            "yes",
            "--cluster-port",
            bus,
            "--cluster-node-timeout",
            "2000",
        ]
        options += ["--repl-diskless-sync-delay", "0"]
        node = RedisServer(self._folder / bus, *options, password=PASSWORD, tls=self._tls)
        self.enter_context(node)
        for other in self.nodes:
            other.admin.execute_command("CLUSTER", "MEET", "127.0.0.1", node.port, bus)
        self.nodes.append(node)
        return node

    def _settle(self):
        def sees_all(node):
            known = node.admin.execute_command("CLUSTER", "NODES")
            return b"cluster_state:ok" in node.admin.execute_command("CLUSTER", "INFO") and all(
                _id(other).encode() in known for other in self.nodes
            )

        wait_for(lambda: all(map(sees_all, self.nodes)))


def _id(node):
    return node.admin.execute_command("CLUSTER", "MYID").decode()
