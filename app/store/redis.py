"""The production store: one Redis, or a Redis Cluster."""

import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from importlib.resources import files
from typing import Any, TypeVar

from app.store.deadline import Deadline, Patience
from app.store.protocol import Addition, Entries, Unavailable, Write
from app.store.redis_cluster import ClusterLink, slot
from app.store.redis_link import FAILURES, Address, Command, ServerLink

# Sent whole each time: it costs microseconds, and a flushed script cache can't matter.
_COMMIT = files(__package__).joinpath("commit.lua").read_bytes()
_DELETE = files(__package__).joinpath("delete.lua").read_bytes()

_PAGE = 500

Item = TypeVar("Item")


class RedisStore:
    def __init__(self, url: str, nodes: Sequence[Address], deadline: float) -> None:
        """`nodes` are a cluster's. Connects when first used, so a worker can start in an outage."""
        self.sharded, self._patience = bool(nodes), Patience(deadline)
        late = self._patience.heard_late
        self._link = ClusterLink(url, nodes, late) if nodes else ServerLink(url, None, late)

    async def read(self, keys: Sequence[str]) -> list[bytes | None]:
        if not keys:
            return []
        if not self.sharded:
            values: list[bytes | None] = (await self._send([("MGET", *keys)], len(keys)))[0]
            return values
        groups = self._by_slot(keys, lambda key: key).values()
        replies = await self._send([("MGET", *group) for group in groups], len(keys))
        found: dict[str, bytes | None] = {}
        for group, reply in zip(groups, replies, strict=True):
            found.update(zip(group, reply, strict=True))
        return [found[key] for key in keys]

    async def commit(
        self,
        writes: Sequence[Write] = (),
        additions: Sequence[Addition] = (),
        joins: Sequence[tuple[str, str]] = (),
        *,
        receipt_seconds: int = 0,
        record_seconds: int = 0,
        entries: Mapping[str, Entries] | None = None,
    ) -> list[str]:
        if writes and additions and self.sharded:  # no script can see both
            lost = await self.commit(
                writes,
                (),
                joins,
                receipt_seconds=receipt_seconds,
                record_seconds=record_seconds,
                entries=entries,
            )
            if not lost:
                with suppress(Unavailable):  # the writes stand
                    await self.commit(additions=additions)
            return lost
        commands = _index_commands(joins) if joins else []
        if commands and self.sharded:  # shards keep no order among themselves
            await self._send(commands, len(joins))
            commands = []
        first_script, size = len(commands), len(joins)
        written = self._by_slot(writes, lambda write: write[0])
        added = self._by_slot(additions, lambda addition: addition.key)
        entered = self._by_slot(list(entries.items()), lambda pair: pair[0]) if entries else {}
        for group in written.keys() | added.keys():
            parts = written.get(group, ()), entered.get(group, ()), added.get(group, ())
            keys, arguments = _script_input(*parts)
            counts = map(len, parts)
            lifetimes = (receipt_seconds, record_seconds)
            commands.append(("EVAL", _COMMIT, len(keys), *keys, *counts, *lifetimes, *arguments))
            size += len(keys)
        replies = await self._send(commands, size)
        return [key.decode() for lost in replies[first_script:] for key in lost]

    async def delete(self, keys: Sequence[str], stamps: Sequence[bytes] | None = None) -> None:
        stamp_of = dict(zip(keys, stamps, strict=True)) if stamps else {}
        commands: list[Command] = [
            ("EVAL", _DELETE, len(group), *group, *(stamp_of[key] for key in group))
            if stamps
            else ("UNLINK", *group)
            for group in self._by_slot(keys, lambda key: key).values()
        ]
        await self._send(commands, len(keys))

    async def members(self, index: str, after: str, limit: int) -> list[str]:
        command = ("ZRANGEBYLEX", index, f"({after}", "+", "LIMIT", 0, limit)
        [members] = await self._send([command], limit)
        return [member.decode() for member in members]

    async def count(self, index: str) -> int:
        return int((await self._send([("ZCARD", index)]))[0])

    async def leave(self, index: str, members: Sequence[str]) -> None:
        if members:
            await self._send([("ZREM", index, *members)], len(members))

    async def increment(self, keys: Sequence[str]) -> list[int]:
        return await self._send([("INCR", key) for key in keys], len(keys))

    async def scan(self, prefix: str) -> AsyncIterator[list[str]]:
        with Deadline(self._patience.usual):
            primaries = await self._link.primaries()
        for primary in primaries:
            cursor = None
            while cursor != b"0":
                command = ("SCAN", cursor or 0, "MATCH", f"{prefix}*", "TYPE", "string")
                [(cursor, keys)] = await self._send([(*command, "COUNT", _PAGE)], _PAGE, primary)
                yield [key.decode() for key in keys]

    async def expire(self) -> bool:
        return False  # Redis does it

    async def close(self) -> None:
        await self._link.close()

    def _by_slot(self, items: Sequence[Item], key: Callable[[Item], str]) -> dict[int, Any]:
        """One command's keys must share a slot on a cluster."""
        if not self.sharded:
            return {0: items} if items else {}
        groups = defaultdict(list)
        for item in items:
            groups[slot(key(item))].append(item)
        return groups

    async def _send(
        self, commands: Sequence[Command], keys: int = 0, to: ServerLink | None = None
    ) -> list[Any]:
        if not commands:
            return []
        patience, sent_at = self._patience, time.monotonic()
        try:
            with Deadline(patience.seconds(keys)):
                replies = await (to or self._link).send(commands)
        except FAILURES as error:
            raise Unavailable(f"{type(error).__name__}: {error!s:.200}") from None
        if patience.is_stretched and time.monotonic() - sent_at > patience.usual:
            patience.heard_late(sent_at)
        return replies


def _index_commands(joins: Iterable[tuple[str, str]]) -> list[Command]:
    commands: dict[str, list[str]] = {}
    for index, member in joins:
        commands.setdefault(index, ["ZADD", index]).extend(("0", member))
    return list(map(tuple, commands.values()))


def _script_input(
    writes: Iterable[Write], entries: Iterable[tuple[str, Entries]], additions: Iterable[Addition]
) -> tuple[list[str], list[bytes | str | int]]:
    keys: list[str] = []
    arguments: list[bytes | str | int] = []
    for key, stamp, value, receipt_keys, receipts in writes:
        keys.append(key)
        keys += receipt_keys
        arguments += (stamp, value, b"%d" % len(receipts))
        arguments += receipts
    for key, (lasting, expiring, index_key, left, joined) in entries:
        keys += (index_key, *lasting, *expiring)
        arguments += (key, len(lasting), len(lasting) + len(expiring), len(left), len(joined))
        arguments += (*lasting.values(), *expiring.values(), *left, *joined)
    for addition in additions:
        keys.append(addition.key)
        arguments += addition[1:]
    return keys, arguments
