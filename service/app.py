"""The gateway application."""

from functools import cache
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware

from clusterwise.settings import settings
from service import openapi
from service.background import upkeep
from service.background.webhooks import WebhookEvent
from service.http import problems
from service.http.proxies import PublicAddress
from service.http.request_log import RequestLog
from service.http.routing import GuardedRoute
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


def _job_ended(event: WebhookEvent) -> None:
    """Sent to a job's `webhook`, signed by the Standard Webhooks scheme."""


def create_app() -> FastAPI:
    app = FastAPI(
        title="clusterwise",
        version=version("clusterwise"),
        description=_DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        separate_input_output_schemas=False,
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
    app.webhooks.post("job-ended", status_code=204, response_description="Any 2xx will do.")(_job_ended)
    routes = [route for resource in _RESOURCES for route in resource.router.routes]
    linked = {route.name for route in routes if isinstance(route, GuardedRoute) and route.access.link}
    generate = app.openapi
    app.openapi = cache(lambda: openapi.refined(generate(), linked))  # type: ignore[method-assign]
    return app
