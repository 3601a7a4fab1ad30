"""Who may talk to the server, and what a browser may do with its replies."""

import secrets

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

REPORTS = "/reports/"
STATIC = "/static/"

_PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "frame-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
# A report may come from anybody. The sandbox gives it no scripts, and an origin of its own.
_REPORT_POLICY = (
    "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'self'"
)


def guard(token: str, port: int) -> Middleware:
    hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    @web.middleware
    async def admit(request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "").lower()
        if host not in hosts:
            raise web.HTTPForbidden(text=f"This server answers only as 127.0.0.1:{port}.")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise web.HTTPForbidden(text="This server answers only its own page.")
        # The page's code is no secret, and a report's address is a secret of its own.
        if not request.path.startswith((STATIC, REPORTS)):
            bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
            given = request.query.get("token", "") if request.path == "/" else bearer
            if not (given.isascii() and secrets.compare_digest(given, token)):
                raise web.HTTPForbidden(
                    text="Open the address that `cloudletbench ui` printed, with its token."
                )
        return await handler(request)

    return admit


async def add_policies(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(
        {
            "Content-Security-Policy": _REPORT_POLICY if request.path.startswith(REPORTS) else _PAGE_POLICY,
            "Referrer-Policy": "no-referrer",
            "X-Content-Type-Options": "nosniff",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Cache-Control": "no-store",
        }
    )
