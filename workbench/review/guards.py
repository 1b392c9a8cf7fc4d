"""Who gets in. The page's own files hold no data; everything else needs the token, which travels in a header.

The printed address has the token after `#`, which a browser sends to no server and puts in no referrer. A cookie would
go to every other port of this machine too.
"""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from surveytopics.review.replies import Refusal

HOST = "127.0.0.1"
_MOST_BYTES = 1_000_000
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Keys:
    """New at every start."""

    def __init__(self) -> None:
        self.token = secrets.token_urlsafe(32)
        self.report = secrets.token_urlsafe(32)  # opens the report alone, since a link can send no header
        # Other users of a machine can see the address that a browser is started with, so that one works only once.
        self.launch = secrets.token_urlsafe(32)

    def redeem(self, launch: str) -> str | None:
        if not same(launch, self.launch):
            return None
        self.launch = secrets.token_urlsafe(32)
        return self.token


def same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


class Guard:
    def __init__(self, app: ASGIApp, keys: Keys, port: int) -> None:
        self.app, self.keys = app, keys
        suffix = "" if port == 80 else f":{port}"
        self.hosts = {f"{name}{suffix}" for name in (HOST, "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._refusal(scope) or self.app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if (host := headers.get("host")) not in self.hosts:
            return refusal(403, "Open the address that `surveytopics review` printed.")
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return refusal(403, "Only the review page itself may ask for this.")
        if scope["path"].startswith("/api/") and not same(
            headers.get("authorization", ""), f"Bearer {self.keys.token}"
        ):
            return refusal(401, "Open the address that `surveytopics review` printed.")
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _MOST_BYTES:
            return refusal(413, "That is too much to send at once.")
        return None


def refusal(status: int, message: str) -> Response:
    return JSONResponse(Refusal(error=message), status)
