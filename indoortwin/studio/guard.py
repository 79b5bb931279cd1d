"""Who may talk to the studio, and how much they may say."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 50_000_000
_HEADERS = {
    "content-security-policy": (
        "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


class Guard:
    """Host stops a rebound DNS name, Origin stops other pages, and the key stops this computer's other users."""

    def __init__(self, app: ASGIApp, port: int, key: str) -> None:
        self._app, self._key = app, key.encode()
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    def _refusal(self, path: str, headers: Headers) -> tuple[int, str] | None:
        host, length = headers.get("host"), headers.get("content-length", "0")
        if host not in self._hosts:
            return 403, "the studio answers only as 127.0.0.1 or localhost"
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "the studio answers only its own page"
        if path.startswith("/api") and not secrets.compare_digest(
            headers.get("x-key", "").encode(), self._key
        ):
            return 403, "this link's key is missing or old: open the link that `indoortwin studio` printed"
        if "transfer-encoding" in headers:
            return 411, "a request must state its length"
        if int(length) > MAX_BODY_BYTES:
            return 413, f"over the limit of {MAX_BODY_BYTES // 1_000_000} MB"
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope["path"], Headers(scope=scope))
        answer = JSONResponse({"error": refusal[1]}, refusal[0]) if refusal else self._app
        await answer(scope, receive, send_with_headers)
