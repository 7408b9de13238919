"""The REST API, put together. `python -m newkind.server.api.app FD` serves it on a socket that the supervisor holds."""

import asyncio
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import metadata
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from newkind import limits
from newkind.errors import InvalidInput, NewkindError, NotFound
from newkind.handlers.envelope import Reembed
from newkind.model.extractor.bundle_store import BundleStore
from newkind.schemas import Failure, describe
from newkind.server import logs
from newkind.server.api.context import Parts
from newkind.server.api.dispatch import Dispatcher
from newkind.server.api.engines import Engine, LocalEngine, TorchServeEngine
from newkind.server.api.metrics import Metrics
from newkind.server.api.middleware import Gate, error_response
from newkind.server.api.routes import classes, collections, inbox, operations, page, photos, upgrades
from newkind.settings import Settings
from newkind.store.database import Database
from newkind.store.upgrades import unfinished

_UPGRADE_POLL_SECONDS = 0.5
_FAILURE_SCHEMA = f"#/components/schemas/{Failure.__name__}"


def create_app(settings: Settings) -> FastAPI:
    assert settings.redis_url and settings.bundle_dir
    database, library, metrics = Database(settings.redis_url), BundleStore([settings.bundle_dir]), Metrics()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        url = settings.torchserve_url
        engine: Engine = TorchServeEngine(settings, url) if url else LocalEngine(settings, database, library)
        workers = Dispatcher(engine, metrics, queue=settings.queue)
        app.state.parts = Parts(settings, database, library, workers, metrics)
        upgrading = asyncio.create_task(_advance_upgrades(app.state.parts))
        yield
        upgrading.cancel()
        await engine.close()

    # Spelt out, since FastAPI would give a photo route's errors the photo's media type.
    failure = {"description": "An error", "content": {"application/json": {"schema": {"$ref": _FAILURE_SCHEMA}}}}
    errors: dict[int | str, dict[str, Any]] = {"4XX": failure, "5XX": failure}
    app = FastAPIOffline(
        title="newkind",
        version=metadata.version("newkind"),
        summary="Teach a class from five photos; it is recognised from the next request on.",
        redoc_url=None,
        lifespan=lifespan,
        responses=errors,
        redirect_slashes=False,
        strict_content_type=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={RequestValidationError: _invalid, HTTPException: _refused},
        swagger_ui_parameters={"validatorUrl": None},
    )
    for routes in (photos, classes, inbox, collections, upgrades, operations, page):
        app.include_router(routes.router)
    app.add_middleware(Gate, settings, metrics)
    return app


async def _advance_upgrades(parts: Parts) -> None:
    """Every replica helps with every upgrade, and picks up where any other stopped."""
    while True:
        advanced = False
        try:
            names = await run_in_threadpool(unfinished, parts.database)
        except NewkindError:
            names = []
        for name in names:
            try:
                await parts.workers.run(Reembed(collection=name))
                advanced = True
            except NewkindError as error:
                logs.log.warning("upgrade delayed", collection=name, reason=error.message)
        if not advanced:
            await asyncio.sleep(_UPGRADE_POLL_SECONDS * (4 if names else 1))


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    return error_response(InvalidInput(describe(error)))


async def _refused(request: Request, error: HTTPException) -> Response:
    kind = NotFound if error.status_code == 404 else InvalidInput
    response = error_response(kind(f"{error.detail}. /docs lists the routes and what they take."), error.status_code)
    response.headers.update(error.headers or {})
    return response


def main() -> None:
    settings = Settings.from_environment()
    logs.configure(quiet=settings.quiet)
    app = create_app(settings)
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=limits.STOP_SECONDS,
    )
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])


if __name__ == "__main__":
    main()
