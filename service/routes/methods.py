"""The catalogue of methods."""

from functools import cache

from clusterwise.core.methods.catalogue import MethodEntry, catalogue
from clusterwise.types import Record
from service.http.routing import api_router

router = api_router("jobs")


class Catalogue(Record):
    methods: list[MethodEntry]


@cache
def _catalogue() -> Catalogue:
    return Catalogue(methods=catalogue())


@router.get("/methods")
def list_methods() -> Catalogue:
    """Each method, with what it assumes and its options."""
    return _catalogue()
