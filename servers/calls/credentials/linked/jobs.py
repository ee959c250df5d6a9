"""The worker's revoking of links that were erased while nobody waited for the provider's answer."""

import asyncio
import logging

import msgspec
from celery import shared_task

from servers.calls.credentials.linked import revoking
from servers.calls.credentials.linked.models import LinkedAccount
from servers.calls.credentials.linked.revocation_queue import JOB, PURPOSE, Batch
from servers.calls.jobs import deliveries
from servers.catalog.models import Connection
from servers.core import crypto
from servers.upstream import tls
from servers.upstream.messages import Route

logger = logging.getLogger(__name__)


@shared_task(name=JOB)  # type: ignore[untyped-decorator]
def revoke(sealed: str) -> None:
    batch = msgspec.convert(crypto.unseal(sealed, PURPOSE), Batch, str_keys=True)
    connection = Connection(
        server_id=batch.server_id, name=batch.name, stored=batch.stored, secrets=batch.secrets
    )
    definition = connection.definition
    context = tls.context_for(definition.ca, definition.client_certificate, batch.secrets.get("client_key"))
    route = Route(batch.workspace_id, batch.allowed_hosts, context)
    requests = [
        asyncio.run_coroutine_threadsafe(revoking.revoke_tokens(connection, tokens, route), deliveries.get())
        for person_id, tokens in batch.tokens_by_person.items()
        if not _would_end_another_link(connection, person_id)
    ]
    for request in requests:
        if problem := request.result().problem:
            logger.warning(
                "A link to “%s” of server %s was not revoked. %s", batch.name, batch.server_id, problem
            )


def _would_end_another_link(connection: Connection, person_id: int) -> bool:
    """Deleting a copy of a server must not sign everyone out of the original."""
    auth = connection.definition.auth
    assert auth
    if not auth.habits.revokes_whole_app:
        return False
    links = LinkedAccount.objects.filter(membership__user=person_id, tokens__isnull=False)
    for other in Connection.objects.filter(links__in=links).defer("secrets"):
        other_auth = other.definition.auth
        if other_auth and other_auth.client_id == auth.client_id:
            return True
    return False
