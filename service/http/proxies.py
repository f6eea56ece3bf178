"""Makes each request look as its caller sent it, before a proxy changed the host, the scheme or the path."""

import re
from urllib.parse import urlsplit

from fastapi import Request
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Receive, Scope, Send

from clusterwise.settings import settings

_USABLE_URL = re.compile(r"https?://([\w.-]+|\[::1\])(:\d+)?(/[\w.~-]+)*/?", re.ASCII)


def public_path(request: Request, path: str) -> str:
    return request.scope["root_path"] + path


def _forwarded_url(scope: Scope, headers: MutableHeaders) -> str:
    """Anyone can send these headers, as they can `Host`. They only shape the URLs in the sender's own answer."""
    usual = {"proto": scope["scheme"], "host": headers.get("host", ""), "prefix": ""}
    parts = {
        name: headers.get(f"x-forwarded-{name}", part).split(",")[0].strip() for name, part in usual.items()
    }
    url = "{proto}://{host}{prefix}".format(**parts)
    return url if _USABLE_URL.fullmatch(url) else ""


class PublicAddress:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._configured = str(settings().public_url or "")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            headers = MutableHeaders(scope=scope)
            if url := self._configured or _forwarded_url(scope, headers):
                scope["scheme"], headers["host"], path, *_ = urlsplit(url)
                prefix = scope["root_path"] = path.rstrip("/")
                if not scope["path"].startswith(f"{prefix}/"):  # some proxies strip it, and some do not
                    scope["path"] = prefix + scope["path"]
        await self._app(scope, receive, send)
