"""The studio's server: static files, and the public methods of three objects as JSON calls."""

import contextlib
import mimetypes
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pydantic
import pydantic_core
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from hardware.capture import MANIFEST
from indoortwin.studio.folder import Folder
from indoortwin.studio.guard import Guard
from indoortwin.studio.predictions import Predictions
from indoortwin.studio.session import Session
from indoortwin.studio.work import Work
from scenarios.catalogue import scenario_path
from twin.errors import InputError

_PAGE = Path(__file__).parent / "page"
_START = "bundled:demo"
_ARGUMENTS = pydantic.TypeAdapter(dict[str, Any])
mimetypes.add_type("text/javascript", ".js")  # Windows may know better, and browsers then refuse a module


def _start(site: str | None, root: Path | None) -> tuple[Folder, str]:
    """The folder, and the source to open in it."""
    if site is None or (Path(site).is_dir() and not Path(site, MANIFEST).exists()):
        return Folder(root or Path(site or ".")), _START
    if not Path(site).exists():
        return Folder(root or Path()), f"bundled:{scenario_path(site).stem}"
    path = Path(site).resolve()
    folder = Folder(root or path.parent)
    return folder, f"file:{folder.name(folder.path(path))}"


def _calls(service: object) -> dict[str, tuple[Callable[..., Any], threading.Lock]]:
    """One object answers one call at a time."""
    lock, names = threading.Lock(), (name for name in vars(type(service)) if name[0] != "_")
    return {name: (pydantic.validate_call(getattr(service, name)), lock) for name in names}


class Server:
    """It listens once made, so `url` may be opened before `serve` is called."""

    def __init__(
        self, site: str | None = None, folder: Path | None = None, port: int = 0, board: str | None = None
    ) -> None:
        self.folder, source = _start(site, folder)
        session = Session(self.folder, source)
        self._work = Work(session, self.folder, board)
        self._calls = _calls(session) | _calls(Predictions(session)) | _calls(self._work)
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise InputError(f"--port {port}: {error.strerror}") from error
        # Accepted sockets inherit this. Without it each answer waits 40 ms between its head and its body.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port, self.key = self._socket.getsockname()[1], secrets.token_urlsafe(24)
        self.url = f"http://127.0.0.1:{self.port}/#{self.key}"
        routes = [
            Route("/api/{name}", self._answer, methods=["POST"]),
            Mount("/", StaticFiles(directory=_PAGE, html=True)),
        ]
        guarded = Guard(Starlette(routes=routes), self.port, self.key)
        self._server = uvicorn.Server(
            uvicorn.Config(guarded, log_level="warning", lifespan="off", ws="none", proxy_headers=False)
        )

    def _call(self, name: str, query: dict[str, str], body: bytes) -> Response:
        try:
            arguments: Any = (
                {"upload": query, "data": body}
                if name == "upload"
                else _ARGUMENTS.validate_json(body or b"{}")
            )
            call, lock = self._calls[name]
            with lock:
                result = call(**arguments)
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            return JSONResponse({"error": f"{'.'.join(map(str, first['loc']))}: {first['msg']}"}, 400)
        except (InputError, OSError) as error:
            return JSONResponse({"error": str(error).replace(f"{self.folder.root}/", "")}, 400)
        if isinstance(result, bytes):
            return Response(result, media_type="image/png")
        text = pydantic_core.to_json(result, inf_nan_mode="null", fallback=lambda number: number.item())
        return Response(text, media_type="application/json")

    async def _answer(self, request: Request) -> Response:
        name = request.path_params["name"]
        if name not in self._calls:
            return JSONResponse({"error": "no such call"}, 404)
        return await run_in_threadpool(self._call, name, dict(request.query_params), await request.body())

    def serve(self, browser: bool = False) -> None:
        """Until Ctrl+C or `stop`."""
        if browser:  # a text browser would block
            threading.Thread(target=webbrowser.open, args=(self.url,), daemon=True).start()
        with self._work, self._socket, contextlib.suppress(KeyboardInterrupt):
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True
