"""Tables for dashboards: flat rows as JSON or CSV, in pages."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal
from urllib.parse import quote, urlencode

import orjson
from fastapi import Query, Request, Response
from pydantic import BaseModel

from app.contract import limits
from app.contract.spreadsheet import to_csv
from app.engine.records.cell_record import StoredCell

Format = Annotated[Literal["json", "csv"], Query()]
Cursor = Annotated[
    str,
    Query(max_length=2 * limits.ID_CHARACTERS, description="From the last page's `Link` header."),
]
Search = Annotated[
    str,
    Query(
        max_length=limits.ID_CHARACTERS,
        pattern=r"^[^\x00-\x1f\x7f]*$",
        description="A part of the id, in any letter case, with or without accents.",
    ),
]
Limit = Annotated[int, Query(ge=1, le=limits.PAGE_ROWS)]
PAGE = 100
Offset = Annotated[int, Query(ge=0, le=10**9, description="From the last page's `Link` header.")]

# As a route's `responses`.
ALSO_CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}}}}


class QPage(BaseModel):
    cursor: Offset = 0
    limit: Annotated[int, Query(ge=1, le=limits.Q_TABLE_ROWS)] = limits.Q_TABLE_ROWS
    points: Annotated[
        int | None,
        Query(ge=2, le=limits.CAPACITY, description="Thin each class to about so many rows."),
    ] = None
    format: Format = "json"


def json_response(content: Any) -> Response:
    return Response(orjson.dumps(content), media_type="application/json")


def table(
    request: Request,
    rows: Sequence[Mapping[str, Any]],
    format: Format,
    cursor: str | None = None,
    columns: Sequence[str] = (),
) -> Response:
    """`cursor` is that of the next page. `columns` head the CSV even when there are no rows."""
    if format == "csv":
        response = Response(to_csv(rows, columns), media_type="text/csv")
    else:
        response = json_response(rows)
    if cursor is not None:
        # Relative even to the root, so that a proxy's path prefix holds.
        path = quote(request.scope["path"])
        query = urlencode({**request.query_params, "cursor": cursor})
        response.headers["Link"] = f'<.{"/.." * (path.count("/") - 1)}{path}?{query}>; rel="next"'
    return response


def q_table_page(request: Request, cell: StoredCell, page: QPage, **stamp: float) -> Response:
    """`stamp` starts each row."""
    end = page.cursor + page.limit
    rows = cell.q_table(slice(page.cursor, end + 1), page.points)
    following = str(end) if len(rows) > page.limit else None
    return table(request, [stamp | row for row in rows[: page.limit]], page.format, following)
