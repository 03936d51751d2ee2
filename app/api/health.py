"""Probes for an orchestrator."""

from fastapi import APIRouter

from app.api.state import TheEngine
from app.engine.records import keys

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """The process lives."""
    return {"status": "ok"}


@router.get("/readyz")
async def ready(engine: TheEngine) -> dict[str, str]:
    """The store answers."""
    await engine.store.count(keys.CELLS)
    return {"status": "ok"}
