"""Probes for an orchestrator."""

from fastapi import APIRouter, Request

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """The process lives."""
    return {"status": "ok"}


@router.get("/readyz")
async def ready(request: Request) -> dict[str, str]:
    """The learners are loaded, and the store has just taken a write."""
    await request.app.state.store_watch.check()
    return {"status": "ok"}
