"""`boltwatch token`. It works on the store itself, so it is also the way back in."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

import click

from boltwatch.service.cli.options import store_options
from boltwatch.service.cli.terminal import print_table, say
from boltwatch.service.clock import utc_now

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from boltwatch.service.config.schema import StoreLocation
    from boltwatch.service.store.database import Database
    from boltwatch.service.store.tokens import Role

_ACTOR = "(command line)"
"""No token can have this name."""


@click.group("token")
def command() -> None:
    """Add, list and revoke access tokens."""


@command.command()
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(["viewer", "responder", "operator", "worker"], case_sensitive=False),
    default="viewer",
    show_default=True,
    help="A viewer reads. A responder also acknowledges, shelves, stops and records work. "
    "An operator does everything, and a worker only sends measurements.",
)
@click.option(
    "--rig",
    "rigs",
    multiple=True,
    help="A rig that a worker's token may act for. May be repeated.  [default: the rig NAME]",
)
@store_options
def add(name: str, role: "Role", rigs: tuple[str, ...], location: "StoreLocation") -> None:
    """Print a new token. It cannot be shown again."""
    from boltwatch.service.config.schema import Config
    from boltwatch.service.store.database import open_store
    from boltwatch.service.store.tokens import NAME_PATTERN, Caller, issue_token, rigs_of_new_token

    if not re.fullmatch(NAME_PATTERN, name):
        raise click.BadParameter(
            "use up to 64 of A-Z, a-z, 0-9, space and _.@-, beginning with a letter or digit",
            param_hint="NAME",
        )
    configured = [rig.name for rig in location.rigs] if isinstance(location, Config) else None
    holder = Caller(name=name, role=role, rigs=rigs_of_new_token(name, role, rigs, configured))
    with _transaction(open_store(location)) as connection:
        secret = issue_token(connection, holder, utc_now(), _ACTOR)
    if configured and not any(map(holder.reaches, configured)):
        say(f"It acts only for the rig {name!r}, which is not configured: see --rig.", err=True)
    say(f"The {role} token of {name}, shown only this once:", err=True)
    say(secret)


@command.command("list")
@store_options
def show(location: "StoreLocation") -> None:
    """List the tokens' names, roles and rigs."""
    from boltwatch.service.store.database import open_existing_store
    from boltwatch.service.store.tokens import list_tokens

    with _transaction(open_existing_store(location)) as connection:
        tokens = list_tokens(connection)
    rows = [
        [token.name, token.role, ", ".join(token.rigs or ["(all)"])]
        + [f"{at:%Y-%m-%d %H:%M}" if at else "" for at in (token.created_at, token.revoked_at)]
        for token in tokens
    ]
    print_table(["name", "role", "rigs", "added (UTC)", "revoked (UTC)"], rows)


@command.command()
@click.argument("name")
@store_options
def revoke(name: str, location: "StoreLocation") -> None:
    """Refuse a token from now on, without a restart."""
    from boltwatch.service.store.database import open_existing_store
    from boltwatch.service.store.tokens import revoke_token

    with _transaction(open_existing_store(location)) as connection:
        revoke_token(connection, name, utc_now(), _ACTOR)
    say(f"Revoked {name}.")


@contextmanager
def _transaction(database: "Database") -> Iterator["Connection"]:
    with closing(database), database.write(lock="tokens") as connection:
        yield connection
