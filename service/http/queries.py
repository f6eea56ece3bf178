"""A query option that a route does not have is an error: passed over, `?id=` would give everybody's rows."""

from collections.abc import Collection, Iterator

from fastapi import Request
from fastapi.dependencies.models import Dependant
from pydantic import BaseModel

from clusterwise.errors import InputError


def option_names(dependant: Dependant) -> Iterator[str]:
    for option in dependant.query_params:
        kind = option.field_info.annotation
        yield from (
            kind.model_fields if isinstance(kind, type) and issubclass(kind, BaseModel) else [option.alias]
        )
    for inner in dependant.dependencies:
        yield from option_names(inner)


def require_known(request: Request, known: Collection[str]) -> None:
    for name in request.query_params:
        if name not in known:
            options = f"Its options are: {', '.join(sorted(known))}." if known else "It takes none."
            raise InputError(f"This route has no query option {name[:80]!r}. {options}", name[:80])
