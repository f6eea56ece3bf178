"""Survey platforms' webhook bodies as records. None stands for an event that holds no response."""

import base64
import hmac
import re
import uuid
from collections.abc import Callable
from typing import Any, Literal

from pydantic_core import to_json

from clusterwise.errors import InputError
from clusterwise.table.cells import fold, parse_instant, spelled

Platform = Literal["typeform", "formbricks", "kobotoolbox", "surveyjs"]
Payload = dict[str, Any]

RESPONSE_ID = "response_id"
FINISHED = "response_finished"
UPDATED_AT = "updated_at"

# A leading zero marks a telephone number or a group of thousands.
_NUMBERED_CHOICES = re.compile(r"(?:0|-?[1-9][0-9]*)(?: (?:0|-?[1-9][0-9]*))+")


def typeform_signature(secret: str, body: bytes) -> str:
    return "sha256=" + base64.b64encode(hmac.digest(secret.encode(), body, "sha256")).decode()


def is_outdated(event: Payload, stored: Payload) -> bool:
    """Events are retried, and overtake each other. The finished one wins, and otherwise the later."""
    if FINISHED not in event:
        return False
    if event[FINISHED] != (stored.get(FINISHED) is True):
        return not event[FINISHED]
    new, old = (parse_instant(each.get(UPDATED_AT), []) for each in (event, stored))
    return new is not None and old is not None and new < old


def _part(document: Any, name: str, kind: type | tuple[type, ...], default: Any = None) -> Any:
    value = document.get(name) if isinstance(document, dict) else None
    if value is None and default is not None:
        return default
    if not isinstance(value, kind) or value == "":
        raise InputError(
            f"The body lacks {name!r} in the form that this platform sends it. Check the hook's URL."
        )
    return value


def _response(identifier: Any, answers: Payload, **facts: Any) -> Payload:
    """A question that has the name of one of the platform's own fields gets `answer_` before it."""
    own = {RESPONSE_ID: spelled(identifier)} | facts
    answers = {f"answer_{name}" if fold(name) in own else name: answer for name, answer in answers.items()}
    return {name: value for name, value in own.items() if value is not None} | answers


def _in_one_order(answers: Payload) -> Payload:
    """Ticked choices come in the order of the clicks, so they are sorted. A ranking looks no different, so
    `answer_order` keeps each list as it came."""
    lists = {
        name: answer
        for name, answer in answers.items()
        if isinstance(answer, list)
        and len(answer) > 1
        and not any(isinstance(x, dict | list) for x in answer)
    }
    ordered = {name: sorted(filter(None, map(spelled, answer))) for name, answer in lists.items()}
    return answers | ordered | ({"answer_order": to_json(lists).decode()} if lists else {})


def _typeform(body: Payload) -> Payload | None:
    response = _part(body, "form_response", dict)
    answers = dict(_part(response, "hidden", dict, {}))
    for answer in _part(response, "answers", list, []):
        field, kind = _part(answer, "field", dict), _part(answer, "type", str)
        value = answer.get(kind)
        if kind == "choice" and isinstance(value, dict):
            value = value.get("label") or value.get("other")
        elif kind == "choices" and isinstance(value, dict):
            labels = list(map(spelled, _part(value, "labels", list, [])))
            other = [value["other"]] if value.get("other") else []
            value = [*(labels if field.get("type") == "ranking" else sorted(labels)), *other]
        answers[_part(field, "ref" if field.get("ref") else "id", str)] = value
    return _response(
        _part(response, "token", str),
        answers,
        submitted_at=response.get("submitted_at"),
        response_finished=body.get("event_type") != "form_response_partial",
    )


def _formbricks(body: Payload) -> Payload | None:
    if not (event := _part(body, "event", str)).startswith("response"):
        return None
    response = _part(body, "data", dict)
    answers = _in_one_order(_part(response, "data", dict, {}))
    # Formbricks lets no question have this name.
    if user := _part(response, "contact", dict, {}).get("userId"):
        answers = {"userId": user} | answers
    return _response(
        _part(response, "id", str),
        answers,
        submitted_at=response.get("createdAt"),
        updated_at=response.get("updatedAt"),
        response_finished=event == "responseFinished" or response.get("finished") is True,
        user_language=response.get("language"),
    )


def _with_choices_apart(answer: Any) -> Any:
    """KoboToolbox joins a `select_multiple` with spaces, so `101 102` would be read as one number."""
    if isinstance(answer, dict):
        return {name: _with_choices_apart(each) for name, each in answer.items()}
    if isinstance(answer, list):
        return [_with_choices_apart(each) for each in answer]
    return (
        answer.replace(" ", "; ")
        if isinstance(answer, str) and _NUMBERED_CHOICES.fullmatch(answer)
        else answer
    )


def _kobotoolbox(body: Payload) -> Payload | None:
    # Where fields are chosen, the body holds only those, and may hold none of these.
    given = body.get("meta/rootUuid") or body.get("_uuid") or body.get("meta/instanceID")
    identifier = given or (f"kobo-{body['_id']}" if body.get("_id") else uuid.uuid4())
    device = {"start", "end", "today", "deviceid", "username", "phonenumber", "simserial", "subscriberid"}
    answers = {
        name: _with_choices_apart(answer)
        for name, answer in body.items()
        if not name.startswith(("_", "meta/", "formhub/")) and name not in device
    }
    response = _response(
        spelled(identifier).removeprefix("uuid:"), answers, submitted_at=body.get("_submission_time")
    )
    return response if body else None


def _surveyjs(body: Payload) -> Payload | None:
    answers = {name: answer for name, answer in body.items() if name != RESPONSE_ID}
    return _response(spelled(body.get(RESPONSE_ID)) or uuid.uuid4(), _in_one_order(answers)) if body else None


_ADAPTERS: dict[Platform, Callable[[Payload], Payload | None]] = {
    "typeform": _typeform,
    "formbricks": _formbricks,
    "kobotoolbox": _kobotoolbox,
    "surveyjs": _surveyjs,
}


def response_of(platform: Platform, body: Any) -> Payload | None:
    if not isinstance(body, dict):
        raise InputError("The body must be a JSON object.")
    return _ADAPTERS[platform](body)
