"""`guardband backup` and `guardband restore`. A backup file is an embedded store."""

import asyncio
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path

from app.contract.refusal import Refusal
from app.engine.maintenance.transfer import Copied, transfer
from app.store.location import Location, describe, open_store
from app.store.protocol import StoreError, Unavailable

_PATIENCE_SECONDS = 30.0


def location(text: str) -> Location:
    return text if "://" in text else Path(text)


def back_up(source: Location, target: Location, overwrite: bool) -> None:
    """A file appears only when it is whole, and an older one is safe until then."""
    if not isinstance(target, Path):
        copy(source, target, overwrite)
        return
    _check(source, target)
    if target.exists() and not overwrite:
        raise StoreError(f"{target} exists: add --overwrite to replace it")
    if target.with_name(f"{target.name}-wal").exists():
        raise StoreError(f"{target} is a store in use: copy into it with `guardband restore`")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        partial = Path(folder, target.name)
        copied = asyncio.run(_transfer(source, partial, overwrite))
        partial.replace(target)
    _report(copied, source, target)


def copy(source: Location, target: Location, overwrite: bool) -> None:
    _check(source, target)
    _report(asyncio.run(_transfer(source, target, overwrite)), source, target)


def _check(source: Location, target: Location) -> None:
    if isinstance(source, Path) and not (source.is_file() and source.stat().st_size):
        raise StoreError(f"there is no store or backup at {source.resolve()}")
    if describe(source) == describe(target):
        raise StoreError("the source and the target are the same store")


async def _transfer(source: Location, target: Location, overwrite: bool) -> Copied:
    async with AsyncExitStack() as stack:
        stores = []
        for each in (source, target):
            stores.append(await open_store(each, _PATIENCE_SECONDS))
            stack.push_async_callback(stores[-1].close)
        try:
            return await transfer(stores[0], stores[1], overwrite)
        except Unavailable as error:
            raise StoreError(f"the copy is incomplete, since a store failed: {error}") from None
        except Refusal as refusal:
            raise StoreError(refusal.detail) from None


def _report(copied: Copied, source: Location, target: Location) -> None:
    print(f"From {describe(source)}\nTo   {describe(target)}")
    print(f"Copied {copied.cells} cells, {copied.networks} networks, {copied.devices} devices")
    if copied.damaged:
        raise StoreError(f"left out {len(copied.damaged)} damaged records: {copied.damaged[:10]}")
