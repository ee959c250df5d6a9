"""Hands the tokens of links that are being erased to a worker, which revokes them after the commit.

The connection and the workspace may be gone by then, so the job carries all that it needs, encrypted.
"""

import logging
from functools import partial

import msgspec
from django.db import transaction
from django.db.models import QuerySet

from servers.calls.credentials.linked.models import LinkedAccount
from servers.calls.credentials.linked.oauth_client import client_in_use, configured_client
from servers.calls.credentials.linked.tokens import Tokens
from servers.catalog.allowed_hosts import route_of
from servers.catalog.models import Connection
from servers.core import crypto
from servers.core.jsontext import JSON

logger = logging.getLogger(__name__)

JOB = "linked.revoke"
PURPOSE = "revocations"
# A job asks for all of its links at once.
LINKS_PER_JOB = 50

_NEEDED_SECRETS = ("auth.client_secret", "client_key")


class Batch(msgspec.Struct):
    """Erased links of one connection, with that connection as it was."""

    workspace_id: int
    allowed_hosts: frozenset[tuple[str, int]]
    server_id: int
    name: str
    stored: JSON
    secrets: dict[str, str]
    tokens_by_person: dict[int, Tokens]


def revoke_after_commit(connection: Connection, links: QuerySet[LinkedAccount]) -> None:
    """Call it before the links are erased. Of them, it takes those that were made for this definition."""
    revocable = _revocable(connection, links)
    if not revocable:
        return
    route = route_of(connection.server.workspace)
    secrets = {slot: secret for slot, secret in connection.secrets.items() if slot in _NEEDED_SECRETS}
    for start in range(0, len(revocable), LINKS_PER_JOB):
        batch = Batch(
            route.workspace_id,
            route.allowed_hosts,
            connection.server_id,
            connection.name,
            connection.stored,
            secrets,
            dict(revocable[start : start + LINKS_PER_JOB]),
        )
        sealed = crypto.seal(msgspec.to_builtins(batch, str_keys=True), PURPOSE)
        transaction.on_commit(partial(_send, sealed))


def _revocable(connection: Connection, links: QuerySet[LinkedAccount]) -> list[tuple[int, Tokens]]:
    """Each person's id and tokens, if there is a URL to revoke them at."""
    definition = connection.definition
    if definition.auth is None or not definition.token_destination():
        return []
    configured = configured_client(definition.auth, definition.base_url, connection.secrets)
    links = links.filter(connection=connection, destination=definition.token_destination())
    found = []
    for person_id, stored in links.filter(tokens__isnull=False).values_list("membership__user", "tokens"):
        tokens = msgspec.convert(stored, Tokens)
        if client_in_use(configured, tokens.client).revoke_url:
            found.append((person_id, tokens))
    return found


def _send(sealed: str) -> None:
    from celery import current_app

    try:
        current_app.send_task(JOB, [sealed], retry=False)
    except Exception as error:
        logger.warning("Erased links are not revoked, since the queue refused the job: %s", error)
