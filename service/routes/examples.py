"""The simulated example datasets."""

from typing import Any

from fastapi import Response

from clusterwise.errors import NotFoundError
from clusterwise.intake.examples import EXAMPLES
from clusterwise.types import Record
from service.http.routing import Page, api_router
from service.isolated.tables import download

router = api_router("datasets")


class ExampleDataset(Record):
    name: str
    title: str
    description: str
    spec: dict[str, Any]
    """A job that suits the data, without its `dataset_id`."""


@router.get("/examples")
def list_examples() -> Page[ExampleDataset]:
    items = [
        ExampleDataset(name=name, title=e.title, description=e.description, spec=e.spec)
        for name, e in EXAMPLES.items()
    ]
    return Page(items=items, next_cursor=None)


@router.get("/examples/{name}", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def get_example(name: str) -> Response:
    """A CSV file, ready to upload."""
    if name not in EXAMPLES:
        raise NotFoundError(f"There is no example {name!r}. There are: {', '.join(EXAMPLES)}.")
    return download(EXAMPLES[name].csv(), name, "csv")
