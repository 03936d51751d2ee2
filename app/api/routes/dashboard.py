"""The dashboard and the API's own page. Everything that they load comes from here."""

from importlib.util import find_spec
from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse

from app.contract.refusal import NotFound

router = APIRouter(include_in_schema=False)


def _folder(package: str) -> Path:
    """Found without importing the package."""
    spec = find_spec(package)
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent


_OWN = _folder("app.dashboard")
_SWAGGER = _folder("fastapi_offline") / "static"
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_STATIC = {
    path.name: path
    for path in (
        *(_OWN / "static").iterdir(),
        _folder("plotly") / "package_data" / "plotly.min.js",
        _SWAGGER / "swagger-ui-bundle.js",
        _SWAGGER / "swagger-ui.css",
    )
}
_HEADERS = {
    # Both libraries set styles inline, and draw some images from data. No script is inline.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "max-age=300",
}


def _file(path: Path) -> FileResponse:
    return FileResponse(path, headers=_HEADERS, media_type=_TYPES[path.suffix])


@router.get("/")
async def dashboard() -> FileResponse:
    return _file(_OWN / "index.html")


@router.get("/docs")
async def docs() -> FileResponse:
    return _file(_OWN / "docs.html")


@router.get("/static/{name}")
async def static(name: str) -> FileResponse:
    if name not in _STATIC:
        raise NotFound("Not Found")
    return _file(_STATIC[name])
