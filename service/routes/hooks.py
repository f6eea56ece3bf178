"""Where survey platforms post their responses."""

import base64
import binascii
import hmac
import secrets
from typing import Annotated, get_args

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import Connection

from clusterwise.errors import InputError
from clusterwise.intake.platforms import Platform, response_of, typeform_signature
from clusterwise.intake.posting import Post
from clusterwise.intake.records import flatten
from clusterwise.store import datasets
from clusterwise.store.database import database
from clusterwise.types import Record
from service.http.access import Access, Credentials, unauthorized
from service.http.bodies import BoundedRequest, parse_body
from service.http.routing import Caller, Once, api_router
from service.routes.datasets import read_limits
from service.routes.rows import ModelName, Posted, post_records

router = api_router("datasets")

_TOKEN_PREFIX = "hook_"
_REFUSAL = "The hook's token or signature is not right for this dataset."
_BODY = {"requestBody": {"required": True, "content": {"application/json": {"schema": {"type": "object"}}}}}


class HookToken(Record):
    token: str
    """Typeform's secret, the Basic auth password, or `?token=`. It can add and update rows, so do not publish it."""
    urls: dict[Platform, str]


def _presented(request: Request) -> str | None:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        try:
            return base64.b64decode(value).decode(errors="replace").partition(":")[2]
        except (binascii.Error, ValueError):
            raise unauthorized(_REFUSAL) from None
    return (
        value
        if scheme.lower() == "bearer" and value.startswith(_TOKEN_PREFIX)
        else request.query_params.get("token")
    )


def _authenticate(request: Request, connection: Connection) -> Credentials | None:
    """A wrong token gets 401 whether or not the dataset exists, as a 404 makes Typeform switch its hook off."""
    token = _presented(request)
    is_signed = request.path_params["platform"] == "typeform" and "typeform-signature" in request.headers
    if token is None and not is_signed:
        return None
    owner = datasets.hook_owner(connection, request.path_params["dataset_id"])
    if not (owner and owner.hook_token):
        raise unauthorized(_REFUSAL)
    if token is None:
        request.state.signed_with = owner.hook_token
    elif not hmac.compare_digest(token.encode(), owner.hook_token.encode()):
        raise unauthorized(_REFUSAL)
    return Credentials(owner.workspace_id, "full")


@router.post("/datasets/{dataset_id}/hook-token", status_code=201)
def make_hook_token(dataset_id: str, request: Request, once: Once) -> HookToken:
    """Make the token with which a platform posts to this dataset. An earlier one stops working."""
    with database().write() as connection:

        def replace() -> bool:
            datasets.update(connection, dataset_id, hook_token=_TOKEN_PREFIX + secrets.token_urlsafe(32))
            return True

        once(connection, b"", replace)
        token = datasets.lock(connection, dataset_id).hook_token
    if token is None:
        raise InputError(
            "The token made under this Idempotency-Key was revoked. Use a new key.", "Idempotency-Key"
        )
    base = f"{request.base_url}v1/datasets/{dataset_id}/hooks"
    return HookToken(token=token, urls={platform: f"{base}/{platform}" for platform in get_args(Platform)})


@router.delete("/datasets/{dataset_id}/hook-token", status_code=204)
def revoke_hook_token(dataset_id: str) -> None:
    with database().write() as connection:
        datasets.update(connection, dataset_id, hook_token=None)


@router.post("/datasets/{dataset_id}/hooks/{platform}", response_model=Posted, openapi_extra=_BODY)
@Access(publishable=True, takes_any_query=True, authenticate=_authenticate)
async def receive_response(
    dataset_id: str,
    platform: Platform,
    request: Request,
    caller: Caller,
    once: Once,
    model_id: ModelName = None,
    token: Annotated[str | None, Query(description="The hook token, where no header can be set.")] = None,
) -> Posted | Response:
    """Store one response in the platform's own form. Sending it again updates the same row."""
    secret = getattr(request.state, "signed_with", None)
    # A signature can only be checked once the body is in, so a stranger's is held to the smallest limit.
    body = await (BoundedRequest(request, "max_publishable_body_bytes") if secret else request).body()
    if secret:
        signature = request.headers["typeform-signature"].encode()
        if not hmac.compare_digest(signature, typeform_signature(secret, body).encode()):
            raise unauthorized(_REFUSAL)

    def store() -> Posted | Response:
        response = response_of(platform, parse_body(body))
        if response is None:
            return Posted()
        post = Post([flatten(response, read_limits())], caller.scope == "publishable", is_hook=True)
        return post_records(dataset_id, post, model_id, caller, once, body)

    return await run_in_threadpool(store)
