"""Whether a Redis is fit to hold what was learned."""

import asyncio
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from redis.exceptions import ResponseError

from app.store.protocol import StoreError
from app.store.redis_cluster import shards
from app.store.redis_link import FAILURES, Address, Command, ServerLink, without_errors

# Each command that we send or that our scripts run, with arguments of the right shape.
NEEDED_TO_READ = ["MGET gb:k", "SCAN 0", "ZCARD gb:k", "ZRANGEBYLEX gb:k - +"]
NEEDED_TO_WRITE = [
    *["APPEND gb:k v", "GETRANGE gb:k 0 0", "INCR gb:k", "SET gb:k v", "UNLINK gb:k"],
    *["ZADD gb:k 0 m", "ZREM gb:k m"],
]
_DENIED = """#!lua flags=no-writes
local denied = {}
for _, line in ipairs(ARGV) do
  local words = {}
  for word in line:gmatch('%S+') do words[#words + 1] = word end
  if not redis.acl_check_cmd(unpack(words)) then denied[#denied + 1] = words[1] end
end
return denied"""
_SECONDS = 10


@dataclass
class Findings:
    nodes: list[Address]  # of a cluster
    # A primary has neither an append-only file nor a replica. None if this user may not ask.
    volatile: bool | None = None


async def examine(url: str, writing: bool = True) -> Findings:
    """Raises `StoreError` if it, or any primary of its cluster, can't be used."""
    try:
        parts = urlsplit(url)
        if "@" in parts.path + parts.fragment:  # a password cut short, which errors would show
            raise ValueError
        async with asyncio.timeout(_SECONDS):
            return await _examine(url, parts.hostname or "localhost", writing)
    except FAILURES as error:
        raise _unfit(str(error) or "it doesn't answer") from None
    except (ValueError, TypeError):  # their messages quote the URL
        raise _unfit(
            "the URL should be redis://[:password@]host[:port][/db] or rediss://..., "
            "with the password percent-encoded and only redis-py's options"
        ) from None


async def _examine(url: str, host: str, writing: bool) -> Findings:
    [reply] = await _ask(url, None, ("HELLO", 2))  # which no ACL can forbid
    if isinstance(reply, ResponseError):
        raise _unfit(f"7.0 or later is needed, and this one has no HELLO: {reply}")
    hello = dict(zip(reply[::2], reply[1::2], strict=True))
    if hello[b"mode"] == b"sentinel":
        raise _unfit("this is a Sentinel. Give an address that follows the primary")
    if int(hello[b"version"].partition(b".")[0]) < 7:
        raise _unfit(f"7.0 or later is needed, and this is {hello[b'version'].decode()}")
    findings, needed = Findings([]), NEEDED_TO_READ + NEEDED_TO_WRITE
    primaries: set[Address | None] = {None}
    if hello[b"mode"] == b"cluster":
        [slots] = without_errors(await _ask(url, None, ("CLUSTER", "SLOTS")))
        if not (by_shard := [addresses for _, addresses in shards(slots, host)]):
            raise _unfit("no node of this cluster serves a slot")
        findings.nodes = sorted({address for each in by_shard for address in each})
        primaries, needed = {each[0] for each in by_shard}, [*needed, "ASKING"]
    elif writing and hello[b"role"] != b"master":
        raise _unfit("this is a replica, which takes no writes. Give the primary's address")
    if writing:
        found = {await _examine_primary(url, address, needed) for address in primaries}
        findings.volatile = True in found or (None if None in found else False)
    return findings


async def _examine_primary(url: str, address: Address | None, needed: list[str]) -> bool | None:
    """Gives whether it is volatile."""
    denied, report = await _ask(url, address, ("EVAL", _DENIED, 0, *needed), ("INFO",))
    if isinstance(denied, ResponseError):
        raise _unfit(f"it doesn't run our scripts, which need +eval: {denied}")
    if denied:
        rules = " ".join(f"+{command.decode().lower()}" for command in denied)
        raise _unfit(f"its ACL must give this user {rules}, on the keys ~gb:*")
    if isinstance(report, ResponseError):
        return None
    info = dict(line.split(":", 1) for line in report.decode().splitlines() if ":" in line)
    # The volatile policies would evict receipts, and retries would then be learned twice.
    if (policy := info.get("maxmemory_policy", "noeviction")) != "noeviction":
        raise _unfit(
            f"it may evict what was learned: its maxmemory-policy is {policy}. Set it to noeviction"
        )
    return info.get("aof_enabled") != "1" and info.get("connected_slaves", "0") == "0"


async def _ask(url: str, address: Address | None, *commands: Command) -> list[Any]:
    link = ServerLink(url, address)
    try:
        return await link.exchange(commands)
    finally:
        await link.close()


def _unfit(cause: str) -> StoreError:
    return StoreError(f"can't use Redis: {cause}")
