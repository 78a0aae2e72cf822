"""The application, and running it."""

import socket
from contextlib import suppress
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from PIL import Image

from handful import __version__
from handful.errors import DataError, HandfulError
from handful.evaluation.check import accuracy_of
from handful.inputs.items import clean
from handful.server.asking import asking_routes
from handful.server.desk import Desk
from handful.server.guard import Access, Guard
from handful.server.labelling import labelling_routes
from handful.server.schemas import Accuracy, Health, State
from handful.server.teaching import teaching_routes

_PAGE = Path(__file__).with_name("page")


def make_app(desk: Desk, access: Access) -> FastAPI:
    # FastAPI's own pages of docs load scripts from another host.
    app = FastAPI(title="handful", version=__version__, docs_url=None, redoc_url=None)
    app.add_middleware(Guard, access=access)
    app.add_exception_handler(HandfulError, _mistake)
    app.add_exception_handler(RequestValidationError, _mistake)

    async def may_teach() -> None:
        if not access.writable:
            raise HTTPException(403, "This server is read-only. To teach, serve with --writable.")

    @app.get("/health", tags=["Asking"])
    async def health() -> Health:
        return Health(status="ok", version=__version__)

    @app.get("/model", tags=["Asking"], name="model")
    def state() -> State:
        model = desk.model
        known = model.fitted.knowledge
        return State(
            file=clean(desk.file.name),
            task=model.task,
            kind=known.kind,
            multi_label=known.settings.multi_label,
            features=list(known.settings.features),
            examples=len(known.examples),
            classes={name: known.counts[name] for name in known.spellings.values()},
            writable=access.writable,
            can_undo=desk.can_undo,
        )

    @app.get("/accuracy", tags=["Asking"])
    def accuracy() -> Accuracy:
        """Say how well the model does on its own examples, each held out in turn."""
        return Accuracy(**accuracy_of(desk.model))

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_PAGE / "index.html")

    app.include_router(asking_routes(desk))
    for routes in (teaching_routes, labelling_routes):
        app.include_router(routes(desk, state), dependencies=[Depends(may_teach)])
    app.mount("/page", StaticFiles(directory=_PAGE))
    return app


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        cause = getattr(error, "strerror", None) or error
        raise DataError(
            f"Cannot listen at {host}, port {port} ({cause}). Choose another with --port or --host."
        ) from error


def warm_up(model: Any) -> None:
    """Load the networks now, so that a fault stops the start and no request waits for them."""
    model.fitted.prepare()
    sample = {"text": "hello there", "picture": Image.new("RGB", (8, 8))}.get(model.kind)
    with suppress(DataError):  # It may have no classes yet.
        if sample and model.task == "verify":
            model.compare(sample, sample)
        elif sample:
            model.predict(sample)
            if model.task == "classify":  # The larger network may not have been asked.
                model.fitted.home(model.kind).encoder.encode([sample])


def run(app: FastAPI, listener: socket.socket) -> None:
    settings = uvicorn.Config(
        app, log_level="warning", access_log=False, ws="none", proxy_headers=False
    )
    uvicorn.Server(settings).run([listener])


async def _mistake(_: Request, error: Exception) -> JSONResponse:
    """Every refusal has one shape, and none repeats the request."""
    message, status = str(error), 422
    if isinstance(error, RequestValidationError):
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
        message = "; ".join(faults)
    elif (isinstance(error.__cause__, OSError) and error.__cause__.errno) or not isinstance(
        error, DataError
    ):
        status = 503  # A full disk or a missing network is no fault of the request's.
    return JSONResponse({"detail": clean(message)}, status)
