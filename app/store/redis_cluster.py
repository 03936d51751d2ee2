"""Sending each command to its shard of a Redis Cluster.

redis-py's client takes longer to route a command than a decision takes, and its map of slots can
stay wrong for good after the cluster was down.
"""

import asyncio
import random
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot
from redis.exceptions import AskError, ClusterDownError, MovedError

from app.store.redis_link import (
    REDIRECTIONS,
    Address,
    Command,
    HeardLate,
    ServerLink,
    carried_on,
    without_errors,
)

_ASKED_AT_ONCE = 3  # since some may be dead, or out of date
_SURVEY_SECONDS = 0.1  # the least time between two
_ANSWER_SECONDS = 2.0
_PAUSE_SECONDS = 0.002


def slot(key: str) -> int:
    return key_slot(key.encode())


def shards(slots: list[Any], own_host: str) -> Iterator[tuple[range, list[Address]]]:
    """From a reply to CLUSTER SLOTS: each range, with its primary and then its replicas."""
    for first, last, *nodes in slots:
        addresses = [(host.decode() if host else own_host, port) for host, port, *_ in nodes]
        yield range(first, last + 1), addresses


class ClusterLink:
    def __init__(self, url: str, seeds: Sequence[Address], heard_late: HeardLate) -> None:
        self._url, self._heard_late = url, heard_late
        self._seeds, self._known = seeds, set(seeds)
        self._links: dict[Address, ServerLink] = {}
        self._owners: list[ServerLink | None] = []  # by slot
        self._surveyed_at = 0.0

    async def primaries(self) -> list[ServerLink]:
        await self._have_map()
        return list(filter(None, set(self._owners)))

    async def send(self, commands: Sequence[Command]) -> list[Any]:
        """One round trip to each shard concerned. Raises the first error."""
        try:
            await self._have_map()
            replies = await _scatter([(self._owner(command), command) for command in commands])
            # A redirected command didn't run, so it is safe to send again.
            while again := [n for n, each in enumerate(replies) if isinstance(each, REDIRECTIONS)]:
                await asyncio.sleep(_PAUSE_SECONDS)
                routes: list[tuple[ServerLink, Command]] = []
                places = []
                for position in again:
                    routes += self._redirected(commands[position], replies[position])
                    places.append(len(routes) - 1)
                followed = await _scatter(routes)
                for position, place in zip(again, places, strict=True):
                    replies[position] = followed[place]
            return without_errors(replies)
        except BaseException:
            self._survey()
            raise

    def _redirected(self, command: Command, reply: Exception) -> list[tuple[ServerLink, Command]]:
        if not isinstance(reply, AskError):  # its keys are on their way to another shard
            return [(self._owner(command), command)]
        link = self._link((reply.host or self._seeds[0][0], reply.port))
        if not isinstance(reply, MovedError):
            return [(link, ("ASKING",)), (link, command)]
        self._owners[reply.slot_id] = link
        self._survey()
        return [(link, command)]

    def _owner(self, command: Command) -> ServerLink:
        owner = self._owners[slot(str(command[3 if command[0] == "EVAL" else 1]))]
        if owner is None:
            raise ClusterDownError("a slot has no shard")
        return owner

    def _link(self, address: Address) -> ServerLink:
        if address not in self._links:
            self._links[address] = ServerLink(self._url, address, self._heard_late)
        return self._links[address]

    async def _have_map(self) -> None:
        while not self._owners:
            self._survey()
            await asyncio.sleep(_PAUSE_SECONDS)

    def _survey(self) -> None:
        """Any answer is taken. A wrong one leads to another failure, and so to another survey."""
        if time.monotonic() - self._surveyed_at > _SURVEY_SECONDS:
            self._surveyed_at = time.monotonic()
            for address in random.sample([*self._known], min(_ASKED_AT_ONCE, len(self._known))):
                carried_on(self._ask(address))

    async def _ask(self, address: Address) -> None:
        async with asyncio.timeout(_ANSWER_SECONDS):
            [slots] = await self._link(address).send([("CLUSTER", "SLOTS")])
        owners: list[ServerLink | None] = [None] * REDIS_CLUSTER_HASH_SLOTS
        known = set(self._seeds)
        for served, addresses in shards(slots, address[0]):
            owners[served.start : served.stop] = [self._link(addresses[0])] * len(served)
            known.update(addresses)
        if slots:  # or that node has left the cluster
            self._owners, self._known = owners, known

    async def close(self) -> None:
        for link in list(self._links.values()):
            await link.close()


async def _scatter(routes: Sequence[tuple[ServerLink, Command]]) -> list[Any]:
    positions: defaultdict[ServerLink, list[int]] = defaultdict(list)
    for position, (link, _) in enumerate(routes):
        positions[link].append(position)
    sent = (link.exchange([routes[n][1] for n in own]) for link, own in positions.items())
    by_shard = without_errors(await asyncio.gather(*sent, return_exceptions=True))
    replies = dict(zip(chain(*positions.values()), chain(*by_shard), strict=True))
    return [replies[position] for position in range(len(routes))]
