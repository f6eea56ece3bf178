"""The gateway application."""

import importlib
import pkgutil
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware

from clusterwise.settings import settings
from service import routes
from service.background import upkeep
from service.http import problems
from service.http.request_log import RequestLog

_DESCRIPTION = "Upload a dataset, submit a job, read its result. Every `/v1` call needs an API key."


def create_app() -> FastAPI:
    app = FastAPI(
        title="clusterwise",
        version=version("clusterwise"),
        description=_DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        lifespan=upkeep.lifespan,
        generate_unique_id_function=lambda route: route.name,
    )
    problems.install(app)
    app.add_middleware(RequestLog)
    if origins := settings().cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=[origin.rstrip("/") for origin in origins],
            allow_methods=["GET", "POST", "PUT", "PATCH", "DELETE"],
            allow_headers=["Authorization", "Content-Type", "Idempotency-Key", "Prefer", "X-Request-ID"],
            expose_headers=["Content-Disposition", "Location", "Retry-After", "X-Request-ID"],
        )
    for module in pkgutil.iter_modules(routes.__path__, f"{routes.__name__}."):
        if router := getattr(importlib.import_module(module.name), "router", None):
            app.include_router(router)
    return app
