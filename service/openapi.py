"""Turns FastAPI's OpenAPI document into one that clients can be generated from.

Each step is a rule over all schemas, so a new method or kind of job needs no edit here.
"""

import json
from collections.abc import Iterator
from copy import deepcopy
from types import NoneType
from typing import Any, get_args

from clusterwise.analyses import KINDS, parse_spec
from clusterwise.analyses.selection.spec import CROSSED

Schema = dict[str, Any]

_JSON = "application/json"
_NULL, _TEXT = {"type": "null"}, {"type": "string"}
_CELL = {"anyOf": [{"type": name} for name in ("string", "number", "boolean", "null")]}
# Without one, the reference page makes up a value for every option, a webhook included.
_JOB_EXAMPLE = {"kind": "states", "dataset_id": "dataset_…"}


def _ref(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _name(reference: Schema) -> str:
    return reference["$ref"].rpartition("/")[2]


_TOKEN = {
    "name": "token",
    "in": "query",
    "schema": _TEXT,
    "description": "A signed link's, in place of a key.",
}
_HANDWRITTEN = {
    "Row": {
        "type": "object",
        "additionalProperties": True,
        "description": "One respondent's answers, by column.",
    },
    "JobEvent": {
        "type": "object",
        "properties": {
            "event": _TEXT | {"const": "job"},
            "data": _TEXT | {"contentMediaType": _JSON, "contentSchema": _ref("Job")},
        },
    },
    "VegaLite": {"type": "object", "properties": {"$schema": _TEXT}, "additionalProperties": True},
}


def _nodes(part: Any) -> Iterator[Schema]:
    """Every object in the document, the outer ones first."""
    if isinstance(part, dict):
        yield part
    if isinstance(part, dict | list):
        for inner in list(part.values() if isinstance(part, dict) else part):
            yield from _nodes(inner)


def _retype(node: Schema, new: Schema) -> None:
    kept = {name: node[name] for name in ("description", "default") if name in node}
    node.clear()
    node.update(new | kept)


def _members(schemas: Schema, union: Schema) -> list[Schema]:
    return [schemas[_name(member)] for member in union.get("oneOf") or union["anyOf"]]


def _require(schema: Schema, *names: str) -> None:
    schema["required"] = list(dict.fromkeys([*schema.get("required", []), *names]))


def _default_methods() -> set[str]:
    """The classes that a spec can come to without naming its method."""
    asked = [("states", "states"), ("trajectories", "states"), ("trajectories", "trajectories")]
    specs = [(parse_spec({"kind": kind, "dataset_id": "", stage: {}}), stage) for kind, stage in asked]
    return {type(getattr(spec, stage)).__name__ for spec, stage in specs}


def _require_tags(document: Schema, schemas: Schema) -> None:
    """A union narrows by its tag only if each member requires it. A default method has none to require."""
    defaults = _default_methods()
    for union in [node for node in _nodes(document) if "discriminator" in node]:
        tag, names = union["discriminator"]["propertyName"], {_name(member) for member in union["oneOf"]}
        for name in names - defaults:
            _require(schemas[name], tag)
        if names & defaults:
            _retype(union, {"anyOf": union["oneOf"]})


def _name_unions(document: Schema, schemas: Schema) -> None:
    paths = document["paths"]
    submit = paths["/v1/jobs"]["post"]["requestBody"]["content"][_JSON]
    submit["example"] = _JOB_EXAMPLE
    unions = {
        "JobSpec": submit["schema"],
        "Model": paths["/v1/models/{model_id}"]["get"]["responses"]["200"]["content"][_JSON]["schema"],
        "StatesOptions": schemas["StatesSpec"]["properties"]["states"],
        "TrajectoryOptions": schemas["TrajectoriesSpec"]["properties"]["trajectories"],
    }
    for name, union in unions.items():
        shape = {part: union[part] for part in ("oneOf", "anyOf", "discriminator") if part in union}
        for node in list(_nodes(document)):
            if shape.items() <= node.items():
                _retype(node, _ref(name))
        schemas[name] = shape


def _grid(methods: list[Schema]) -> Schema:
    """The options of any of these methods, where a list of methods, models or distances is each combination."""
    choices: dict[str, list[Schema]] = {}
    for method in methods:
        for name, option in method["properties"].items():
            choices.setdefault(name, []).extend(option.get("anyOf", [option]))
    properties = {}
    for name, found in choices.items():
        worded = [each for each in found if each.get("type") == "string" and {"const", "enum"} & each.keys()]
        words = list(dict.fromkeys(word for each in worded for word in each.get("enum") or [each["const"]]))
        others = {json.dumps(each): each for each in found if each not in worded}
        one = ([_TEXT | {"enum": words}] if words else []) + list(others.values())
        many = [{"type": "array", "items": {"anyOf": one}}] if name in CROSSED else []
        properties[name] = {"anyOf": deepcopy(many + one)}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _type_grids(schemas: Schema) -> None:
    for stage, name in (("states", "States"), ("trajectories", "Trajectory")):
        schemas[f"{name}Grid"] = _grid(_members(schemas, schemas[f"{name}Options"]))
        one = [_ref(f"{name}Options"), _ref(f"{name}Grid")]
        any_form = {"anyOf": [*one, {"type": "array", "items": {"anyOf": one}, "minItems": 1}, _NULL]}
        _retype(schemas["SelectionSpec"]["properties"][stage], any_form)


def _type_results(schemas: Schema) -> None:
    """One result for each kind of job, with only that kind's parts."""
    shared, mapping = schemas["JobResult"], {}
    for spec in KINDS:
        kind = schemas[spec.__name__]["properties"]["kind"]["const"]
        fields, name = spec.result_type.model_fields, f"{spec.__name__.removesuffix('Spec')}JobResult"
        properties = {
            field: deepcopy(part) for field, part in shared["properties"].items() if field in fields
        }
        for field, part in properties.items():
            if field == kind or (
                _NULL in part.get("anyOf", []) and NoneType not in get_args(fields[field].annotation)
            ):
                _retype(part, {"anyOf": [choice for choice in part["anyOf"] if choice != _NULL]})
        properties["kind"] = {"type": "string", "const": kind}
        schemas[name], mapping[kind] = {"type": "object", "properties": properties}, _ref(name)["$ref"]
    discriminator = {"propertyName": "kind", "mapping": mapping}
    schemas["JobResult"] = {
        "oneOf": [{"$ref": each} for each in mapping.values()],
        "discriminator": discriminator,
    }
    _retype(schemas["Job"]["properties"]["kind"], {"type": "string", "enum": list(mapping)})


def _type_stored_documents(schemas: Schema) -> None:
    """These are kept as JSON and served unparsed, so Python knows them only as dictionaries."""
    types = {
        ("Job", "spec"): _ref("JobSpec"),
        ("Job", "given_spec"): {"anyOf": [_ref("JobSpec"), _NULL]},
        ("Candidate", "options"): {"anyOf": [_ref("StatesOptions"), _ref("TrajectoryOptions")]},
        ("TablePage", "rows"): {"type": "array", "items": {"type": "object", "additionalProperties": _CELL}},
    }
    for (name, field), schema in types.items():
        _retype(schemas[name]["properties"][field], schema)


def _reachable(schemas: Schema, roots: Any, found: set[str]) -> set[str]:
    for name in {_name(node) for node in _nodes(roots) if isinstance(node.get("$ref"), str)} - found:
        found.add(name)
        _reachable(schemas, schemas[name], found)
    return found


def _settle_defaults(operations: list[Schema], schemas: Schema) -> None:
    """An answer has every field. A request needs none that has a default, which a client must leave out."""
    sent = _reachable(schemas, [operation.get("requestBody") for operation in operations], {"Problem"})
    for name, schema in schemas.items():
        for part in schema.get("properties", {}).values():
            default = part.pop("default", None)
            if name in sent and isinstance(default, str | int | float):
                part["description"] = (
                    f"{part.get('description', '')} Default: `{json.dumps(default)}`.".strip()
                )
        if name not in sent and "properties" in schema:
            _require(schema, *schema["properties"])


def _settle_operation(operation: Schema) -> None:
    for parameter in operation.get("parameters", []):  # one that is not wanted is left out, never null
        if choices := [each for each in parameter["schema"].get("anyOf", []) if each != _NULL]:
            _retype(parameter["schema"], choices[0] if len(choices) == 1 else {"anyOf": choices})
    for response in operation["responses"].values():
        for media_type, content in response.get("content", {}).items():
            if content.pop("itemSchema", None):  # a keyword of OpenAPI 3.2
                content["schema"] = {
                    "anyOf": [_ref("JobEvent"), _TEXT]
                }  # tools read it as one event, or as all
            is_text = media_type.startswith("text/")
            content.setdefault("schema", _TEXT if is_text else _TEXT | {"format": "binary"})


def refined(document: Schema, linked: set[str]) -> Schema:
    """`linked` names the operations that take a signed link's token."""
    document = json.loads(json.dumps(document))  # FastAPI's shares parts between places
    schemas = document["components"]["schemas"]
    operations = [operation for path in document["paths"].values() for operation in path.values()]
    for node in _nodes(
        [operations, schemas, document["webhooks"]]
    ):  # generators would name many types after one field's title
        if isinstance(node.get("title"), str):
            del node["title"]
        # openapi-python-client writes broken code for a constant that is a number, or one of several choices.
        for choice in [node] if isinstance(node.get("const"), int) else node.get("anyOf", []):
            if "const" in choice:
                choice["enum"] = [choice.pop("const")]
    for node in _nodes([operation.get("requestBody") for operation in operations]):
        if node.get("type") == "object" and "properties" not in node:
            _retype(node, _ref("Row"))
    schemas |= deepcopy(_HANDWRITTEN)
    _require_tags(document, schemas)
    _name_unions(document, schemas)
    _type_results(schemas)
    _type_stored_documents(schemas)
    _settle_defaults(operations, schemas)
    _type_grids(schemas)
    for operation in operations:
        _settle_operation(operation)
        if operation["operationId"] in linked:
            operation["parameters"].append(_TOKEN)
            operation["security"].append({})
    return document
