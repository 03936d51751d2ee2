"""`guardband backup` and `guardband restore`. A backup file is an embedded store."""

import asyncio
import re
import signal
import sys
import tempfile
import time
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from app.contract.refusal import Refusal
from app.engine.maintenance.holdings import generations
from app.engine.maintenance.transfer import Copied, Transfer
from app.server.durability import take_into_use
from app.store.embedded import in_use
from app.store.location import Location, describe, open_store
from app.store.protocol import StoreError, Unavailable

_PATIENCE_SECONDS = 30.0
# A scheme, a login, or a host and port.
_MEANT_AS_URL = re.compile(r"\s*(rediss?|unix):|.*:(/|.*@)|[\w.-]+:\d{4,5}(/\d*)?$", re.IGNORECASE)


def location(text: str) -> Location:
    if text.startswith(("./", "../", "/")) or not _MEANT_AS_URL.match(text):
        return Path(text)
    if "://" not in text:
        raise StoreError(
            "that looks like a mistyped URL: Redis's starts with redis:// or rediss://. "
            "If it is a file, put ./ before it"
        )
    return text


def back_up(source: Location, target: Location, overwrite: bool, accept_data_loss: bool) -> None:
    """A file appears only when it is whole, and an older one is safe until then."""
    if not isinstance(target, Path):
        restore(source, target, overwrite, accept_data_loss)
        return
    _check(source, target := target.resolve())
    if target.exists() and not overwrite:
        raise StoreError(f"{target} exists: add --overwrite to replace it")
    if in_use(target):
        raise StoreError(f"{target} is a store in use: copy into it with `guardband restore`")
    target.parent.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("guardband: interrupted"))  # and tidy up
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=f"{target.name}.partial-") as folder:
        partial = Path(folder, target.name)
        copied = asyncio.run(_transfer(source, partial, overwrite, to_serve=False))
        if in_use(partial):  # closing it couldn't move all of its log in
            raise StoreError("the copy is incomplete, since the disk is full")
        if target.exists():
            target = _spare_the_older(target, partial, copied)
        partial.replace(target)
    _report(copied, source, target)


def restore(source: Location, target: Location, overwrite: bool, accept_data_loss: bool) -> None:
    _check(source, target)
    if not isinstance(target, Path):
        asyncio.run(take_into_use(target, accept_data_loss, restoring=True))
    _report(asyncio.run(_transfer(source, target, overwrite, to_serve=True)), source, target)


def _check(source: Location, target: Location) -> None:
    if isinstance(source, Path) and not (source.is_file() and source.stat().st_size):
        raise StoreError(f"there is no store or backup at {source.resolve()}")
    if describe(source) == describe(target):
        raise StoreError("the source and the target are the same store")


def _spare_the_older(older: Path, newer: Path, copied: Copied) -> Path:
    """It may be the last good copy. Gives where the newer one is to go."""
    if copied.damaged:
        return older.with_name(f"{older.name}.incomplete")
    had = None  # unless it can be read
    try:
        with suppress(StoreError, Unavailable):
            had = asyncio.run(_generations(older))
    except Refusal as refusal:
        raise StoreError(f"{older} is left as it was: {refusal}") from None
    if had != set() and not (copied.cells or copied.networks):
        raise StoreError(f"the source is empty, so {older} is left as it was")
    # As when the store lost its data, and controllers have since made their cells anew.
    if had and 2 * len(had - asyncio.run(_generations(newer))) > len(had):
        made = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(older.stat().st_mtime))
        older.replace(aside := older.with_name(f"{older.name}.{made}"))
        print(f"Most of the older backup is no longer in the source, so it is kept as {aside}")
    return older


async def _generations(file: Path) -> set[str | bytes]:
    store = await open_store(file, _PATIENCE_SECONDS, writing=False)
    try:
        return await generations(store)
    finally:
        await store.close()


async def _transfer(source: Location, target: Location, overwrite: bool, to_serve: bool) -> Copied:
    async with AsyncExitStack() as stack:
        stores = []
        for each in (source, target):
            stores.append(await open_store(each, _PATIENCE_SECONDS, writing=each is target))
            stack.push_async_callback(stores[-1].close)
        try:
            return await Transfer(stores[0], stores[1], overwrite, to_serve).run()
        except Unavailable as error:
            raise StoreError(f"the copy is incomplete, since a store failed: {error}") from None
        except Refusal as refusal:
            raise StoreError(refusal.detail) from None


def _report(copied: Copied, source: Location, target: Location) -> None:
    print(f"From {describe(source)}\nTo   {describe(target)}")
    print(f"Copied {copied.cells} cells, {copied.networks} networks, {copied.devices} devices")
    if damaged := sorted(copied.damaged):
        raise StoreError(f"left out {len(damaged)} damaged records: {damaged[:10]}")
