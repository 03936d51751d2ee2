"""A TCP relay to a local Redis that can be made to fail as a network does."""

import socket
import threading
import time
from contextlib import suppress
from typing import Self


class FaultyLink:
    def __init__(self, port: int) -> None:
        self.port = port  # of the Redis that new connections lead to
        self.delay = 0.0  # of each reply, in seconds
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"redis://127.0.0.1:{self._listener.getsockname()[1]}/0"
        self._sockets: set[socket.socket] = set()
        self._flowing = threading.Event()
        self._flowing.set()
        self._after_write: str | None = None
        self.struck = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._sockets.add(self._listener)
        self.cut()
        self.resume()

    def stall(self) -> None:
        """Hold all bytes, and deliver them late."""
        self._flowing.clear()

    def resume(self) -> None:
        self._flowing.set()

    def cut(self) -> None:
        for each in list(self._sockets):
            self._close(each)

    def after_next_write(self, fault: str) -> None:
        """Let a commit land, then "cut" or "stall" before its reply. Sets `struck`."""
        self.struck.clear()
        self._after_write = fault

    def _accept(self) -> None:
        with suppress(OSError):  # the listener has closed
            while True:
                client, _ = self._listener.accept()
                try:
                    self._join(client)
                except OSError:  # which must end only this connection
                    self._close(client)

    def _join(self, client: socket.socket) -> None:
        server = socket.create_connection(("127.0.0.1", self.port))
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._sockets.update((client, server))
        due: list[str] = []  # the fault that this connection's next reply meets
        for arguments in ((client, server, True, due), (server, client, False, due)):
            threading.Thread(target=self._relay, args=arguments, daemon=True).start()

    def _relay(
        self, source: socket.socket, sink: socket.socket, to_redis: bool, due: list[str]
    ) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 18):
                if to_redis and b"#!lua\n" in data and (fault := self._after_write):
                    self._after_write = None
                    due.append(fault)
                elif not to_redis and due:
                    getattr(self, due.pop())()
                    self.struck.set()
                if self.delay and not to_redis:
                    time.sleep(self.delay)
                self._flowing.wait()
                sink.sendall(data)
        self._close(source)
        self._close(sink)

    def _close(self, each: socket.socket) -> None:
        self._sockets.discard(each)
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
        each.close()
