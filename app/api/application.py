"""The routes, put together."""

from collections.abc import Mapping
from importlib.metadata import version

from fastapi import Depends, FastAPI
from starlette.types import Lifespan

from app.api import errors, metrics
from app.api.access import Access
from app.api.query import only_known_parameters
from app.api.routes import cells, dashboard, decisions, health, history, networks, planning
from app.api.schema import refine_schema


def application(lifespan: Lifespan[FastAPI], roles: Mapping[str, str]) -> FastAPI:
    """`lifespan` gives its state an `engine`, a `history` and a `decision_log`."""
    app = FastAPI(
        title="guardband",
        summary="Call admission and channel choice, learned from feedback.",
        version=version("guardband"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        dependencies=[Depends(only_known_parameters)],
        responses=errors.RESPONSES,
    )
    decisions.add_routes(app)
    for module in (cells, planning, networks, history, health, metrics, dashboard):
        app.include_router(module.router)
    refine_schema(app)
    errors.add_handlers(app)
    app.add_middleware(Access, roles=roles)
    return app
