"""A query parameter that a route would ignore is refused: `?dry_run=true` must not delete."""

from collections.abc import Collection

from fastapi import Request
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Path
from starlette.datastructures import QueryParams

from app.contract.refusal import Invalid


def check_query(query: bytes, known: Collection[str]) -> None:
    seen = set()
    for name, _ in QueryParams(query).multi_items():
        if name not in known:
            takes = ", ".join(known) or "none"
            raise Invalid(f"{name:.60}: unknown query parameter; this route takes {takes}")
        if name in seen:
            raise Invalid(f"{name}: given more than once")
        seen.add(name)


async def only_known_parameters(request: Request) -> None:
    route, query = request.scope["route"], request.scope["query_string"]
    if query and route.include_in_schema:  # the dashboard's page reads its own
        fields = get_flat_params(route.dependant)
        check_query(query, [each.alias for each in fields if not isinstance(each.field_info, Path)])
