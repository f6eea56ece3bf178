"""The catalogue of methods."""

from functools import cache
from typing import Any

from clusterwise.core.methods.catalogue import (
    DEFAULT_GRIDS,
    DistanceEntry,
    MethodEntry,
    catalogue,
    distance_catalogue,
)
from clusterwise.types import Record, Stage
from service.http.routing import api_router

router = api_router("jobs")


class Catalogue(Record):
    methods: list[MethodEntry]
    distances: list[DistanceEntry]
    grids: dict[Stage, list[dict[str, Any]]]
    """What a selection compares if it is given no options."""


@cache
def _catalogue() -> Catalogue:
    return Catalogue(methods=catalogue(), distances=distance_catalogue(), grids=DEFAULT_GRIDS)


@router.get("/methods")
def list_methods() -> Catalogue:
    """Each method, with what it assumes and its options; and each distance."""
    return _catalogue()
