"""`clusterwise keys`: works on the database directly, whether or not a server is running."""

import re
from datetime import UTC, datetime
from typing import Annotated, Literal

import typer

from clusterwise.errors import InputError

app = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def create(
    workspace: Annotated[str, typer.Option(help="Made if it is new.")] = "default",
    scope: Literal["full", "read", "publishable", "operator"] = "full",
    name: Annotated[str, typer.Option(help="What the key is for.")] = "",
    dataset: Annotated[str | None, typer.Option(help="The dataset that a publishable key posts to.")] = None,
    model: Annotated[str | None, typer.Option(help="The model or alias that it scores with.")] = None,
) -> None:
    """Print a new key. It cannot be shown again."""
    from clusterwise.store import keys
    from clusterwise.store.database import migrated_database

    if not re.fullmatch(keys.NAME_PATTERN, workspace):
        raise InputError("A workspace's name has up to 64 letters, digits and the signs _ . @ -")
    secret = keys.new_secret()
    with migrated_database().write() as connection:
        key_id = keys.add(connection, secret, workspace, scope, name, dataset, model)
    typer.echo(f"Made {key_id}, a {scope} key of the workspace {workspace}:", err=True)
    typer.echo(secret)


@app.command("list")
def list_keys(workspace: Annotated[str | None, typer.Option(help="Only this one's.")] = None) -> None:
    """Show each key's id, workspace and scope."""
    from clusterwise.store import keys
    from clusterwise.store.database import migrated_database

    with migrated_database().read() as connection:
        found = keys.listing(connection, workspace)
    lines = [("ID", "WORKSPACE", "SCOPE", "CREATED", "STATE", "NAME")]
    for key in found:
        created = f"{datetime.fromtimestamp(key.created_at, UTC):%Y-%m-%d}"
        about = " ".join(filter(None, (key.name, key.dataset_id, key.model_id)))
        lines.append(
            (key.id, key.workspace_id, key.scope, created, "revoked" if key.revoked_at else "live", about)
        )
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        typer.echo("  ".join(map(str.ljust, line, widths)).rstrip())


@app.command()
def revoke(key_id: Annotated[str, typer.Argument(help="As `keys list` shows it.")]) -> None:
    """Refuse a key, and the links that it signed, from the next request on."""
    from clusterwise.store import keys
    from clusterwise.store.database import migrated_database

    with migrated_database().write() as connection:
        keys.revoke(connection, key_id)
    typer.echo(f"Revoked {key_id}.")
