"""The web page's files and the API's docs, which need no key, and the demo."""

from pathlib import Path

from fastapi import APIRouter, Response
from fastapi.openapi.docs import get_swagger_ui_html

from newkind.errors import NotFound
from newkind.server.demo import routes

router = APIRouter()
router.include_router(routes.router)

_FOLDER = Path(__file__).parents[2] / "web"
# Stated here because the system's table can be wrong, and browsers refuse a module of another type.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {path.relative_to(_FOLDER).as_posix(): path for path in _FOLDER.rglob("*") if path.suffix in _TYPES}


@router.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
def page() -> Response:
    return page_file("index.html")


@router.get("/docs", include_in_schema=False)
def api_docs() -> Response:
    """Its links are relative, so that it works under a proxy's sub-path."""
    return get_swagger_ui_html(
        title="newkind's API",
        openapi_url="openapi.json",
        swagger_js_url="static-offline-docs/swagger-ui-bundle.js",
        swagger_css_url="static-offline-docs/swagger-ui.css",
        swagger_favicon_url="static-offline-docs/favicon.png",
        swagger_ui_parameters={"validatorUrl": None},
    )


@router.get("/web/{name:path}", include_in_schema=False)
def page_file(name: str) -> Response:
    if name not in _FILES:
        raise NotFound("The page has no such file.")
    return Response(_FILES[name].read_bytes(), media_type=_TYPES[_FILES[name].suffix])
