"""The gateway application."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware

from clusterwise.settings import settings
from service.background import upkeep
from service.http import problems
from service.http.proxies import PublicAddress
from service.http.request_log import RequestLog
from service.routes import (
    aliases,
    charts,
    console,
    datasets,
    erasure,
    examples,
    health,
    hooks,
    jobs,
    keys,
    methods,
    metrics,
    models,
    notifications,
    results,
    rows,
)

# In the order of the API's reference page.
_RESOURCES = (
    datasets,
    rows,
    erasure,
    hooks,
    examples,
    jobs,
    notifications,
    methods,
    results,
    charts,
    models,
    aliases,
    keys,
    health,
    metrics,
    console,
)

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
    app.add_middleware(PublicAddress)
    if origins := settings().cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=[origin.rstrip("/") for origin in origins],
            allow_methods=["GET", "POST", "PUT", "PATCH", "DELETE"],
            allow_headers=["Authorization", "Content-Type", "Idempotency-Key", "Prefer", "X-Request-ID"],
            expose_headers=["Content-Disposition", "Location", "Retry-After", "X-Request-ID"],
        )
    for resource in _RESOURCES:
        app.include_router(resource.router)
    return app
