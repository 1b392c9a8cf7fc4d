"""The web application, and its server on this machine's loopback address."""

import mimetypes
import socket
import sqlite3
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from surveytopics.preprocess.errors import InputError
from surveytopics.review.actions import coding_actions, frame_actions, history_actions
from surveytopics.review.guards import HOST, Guard, Keys, refusal, same
from surveytopics.review.making import previews
from surveytopics.review.queries import queries
from surveytopics.review.replies import Publication, Refusal, Token
from surveytopics.review.session import ConflictError, Review
from surveytopics.review.summary import publication
from surveytopics.review.team_routes import team_routes

# The sandbox gives the report an origin of its own, from which it can reach neither the token nor the work.
_REPORT_POLICY = "sandbox allow-scripts allow-downloads allow-modals; frame-ancestors 'none'"


class Launch(BaseModel):
    key: str


def application(review: Review, keys: Keys, port: int) -> Guard:
    mimetypes.add_type("text/javascript", ".js")  # Windows's registry may say otherwise, and modules would not load.
    app = FastAPI(openapi_url=None)
    for routes in (queries, previews, frame_actions, coding_actions, history_actions, team_routes):
        app.include_router(routes(review))

    @app.get("/api/publication")
    def published() -> Publication:
        return publication(review, f"/report/{keys.report}")

    @app.get("/report/{key}")
    def report(key: str) -> Response:
        if not same(key, keys.report) or not (path := review.folder / "report.html").is_file():
            return refusal(404, "Open the report from the review page.")
        return FileResponse(path, headers={"Content-Security-Policy": _REPORT_POLICY})

    @app.post("/launch", response_model=Token, responses={401: {"model": Refusal}})
    def launch(asked: Launch) -> Response:
        token = keys.redeem(asked.key)
        return JSONResponse(Token(token=token)) if token else refusal(401, "This address has been used.")

    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    for kind in (InputError, RequestValidationError, OSError, sqlite3.Error):
        app.add_exception_handler(kind, _refused)
    return Guard(app, keys, port)


def _refused(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return refusal(422, f"That cannot be done: {error.errors()[0]['msg']}.")
    if isinstance(error, InputError):
        return refusal(409 if isinstance(error, ConflictError) else 400, str(error))
    return refusal(500, f"That could not be saved: {error}")


def listen(port: int) -> socket.socket:
    """Port 0 is any free one."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(f"Port {port} cannot be used ({error.strerror}). Name another, or leave out --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms between head and body
    return listener


def server_for(review: Review, keys: Keys, listener: socket.socket) -> uvicorn.Server:
    """Run it with `run([listener])`. It logs no request."""
    app = application(review, keys, listener.getsockname()[1])
    quiet = {"access_log": False, "log_level": "error", "server_header": False}
    return uvicorn.Server(uvicorn.Config(app, lifespan="off", ws="none", proxy_headers=False, **quiet))  # type: ignore[arg-type]
