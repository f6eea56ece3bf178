"""Lists, newest first, at a cost that does not depend on their length."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, func, or_

from clusterwise.store.schema import UserText


def matching(search: str | None, *texts: ColumnElement[Any]) -> list[ColumnElement[bool]]:
    """Each word of the search is part of one of the texts, in any letter case."""
    lowered = [func.lower(text, type_=UserText) for text in texts]
    words = (search or "").lower().split()
    return [or_(*(text.contains(word, autoescape=True) for text in lowered)) for word in words]


def page(
    connection: Connection, query: Select[Any], limit: int, cursor: str | None
) -> tuple[list[Row[Any]], str | None]:
    """One page of a query that selects an `id`, and the cursor of the next."""
    identifier = query.selected_columns.id
    if cursor:
        query = query.where(identifier < cursor)
    rows = list(connection.execute(query.order_by(identifier.desc()).limit(limit + 1)))
    return rows[:limit], rows[limit - 1].id if len(rows) > limit else None
