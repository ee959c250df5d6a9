"""Making, listing and removing linked accounts. Only an erased one comes back with its tokens."""

from typing import Any

import msgspec
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.db.models.signals import pre_delete
from django.dispatch import receiver
from django.utils import timezone

from servers.accounts import audit, credentials
from servers.accounts.actors import Actor
from servers.accounts.lookups import get_workspace, workspaces_of
from servers.accounts.models import Membership, Role, Workspace
from servers.calls import waiting
from servers.calls.credentials.linked import store
from servers.calls.credentials.linked.addresses import LinkAddress
from servers.calls.credentials.linked.models import Breakage, LinkedAccount, Registration
from servers.calls.credentials.linked.revocation_queue import revoke_after_commit
from servers.calls.credentials.linked.tokens import Issued, Tokens
from servers.calls.credentials.secrets import is_sendable
from servers.catalog.edits import Edit, edited
from servers.catalog.lookups import connection_revisions, one
from servers.catalog.models import Connection
from servers.catalog.visibility import servers_of
from servers.core import bus
from servers.core.errors import Conflict, Forbidden, Invalid, NotFound
from servers.definitions.auth import is_personal

CHANGED_MEANWHILE = "The connection was changed meanwhile, so nothing was linked. Look at it again."


def address_of(connection: Connection) -> LinkAddress:
    return LinkAddress(connection.server_id, connection.name)


def only_personal(connections: QuerySet[Connection]) -> list[Connection]:
    rows = connections.select_related("server__workspace").defer("secrets", "server__signing")
    return [row for row in rows.order_by("server_id", "name") if is_personal(row.stored)]


def _linkable_in(actor: Actor, workspace: Workspace) -> QuerySet[Connection]:
    """A person keeps the way to a link that they hold, even once its server is closed to them."""
    open_to_them = Q(server__in=servers_of(actor, workspace)) | Q(pk__in=links_of(actor).values("connection"))
    return Connection.objects.filter(open_to_them, server__workspace=workspace)


def linkable_by(actor: Actor) -> list[Connection]:
    return [
        connection
        for workspace in workspaces_of(actor)
        for connection in only_personal(_linkable_in(actor, workspace))
    ]


def get_linkable(actor: Actor, link_id: str) -> Connection:
    missing = "There is no such connection, or you are not a member of its workspace."
    address = LinkAddress.parse(link_id)
    if address is None:
        raise NotFound(missing)
    slug = one(workspaces_of(actor), missing, servers=address.server_id).slug
    rows = _linkable_in(actor, get_workspace(actor, slug, Role.MEMBER)).select_related("server__workspace")
    connection = one(rows, missing, server=address.server_id, name=address.name)
    if not is_personal(connection.stored):
        raise NotFound(missing)
    return connection


def links_of(actor: Actor) -> QuerySet[LinkedAccount]:
    return LinkedAccount.objects.filter(membership__user=actor.user).defer("tokens")


def links_to(connection: Connection) -> QuerySet[LinkedAccount]:
    """The broken ones first."""
    links = connection.links.select_related("membership__user").defer("tokens")
    return links.order_by("-broken", "membership__user__email")


def link_pasted(actor: Actor, connection: Connection, pasted: str) -> None:
    auth = connection.definition.auth
    assert auth
    _, prefix = auth.personal_header
    token = pasted.strip()
    if prefix.endswith(" ") and token.lower().startswith(prefix.lower()):
        token = token[len(prefix) :].strip()
    if not is_sendable(token):
        raise Invalid.at("token", message="Paste the token alone: one line, in ASCII, of less than 16 KB.")
    save_link(actor, connection, Issued(Tokens(token)))


@transaction.atomic
def save_link(actor: Actor, connection: Connection, issued: Issued) -> None:
    """Replaces the actor's link. `connection` must be as they saw it."""
    if actor.user is None:
        raise Forbidden("Only a signed-in person can link an account.")
    server, definition = connection.server, connection.definition
    assert definition.auth
    # The locks make an edit or a removal wait, so that it cannot miss this link.
    current = Connection.objects.select_for_update(no_key=True).filter(pk=connection.pk).first()
    members = server.workspace.memberships.select_for_update(no_key=True)
    membership = members.filter(user=actor.user).first()
    destination = definition.token_destination()
    if not (membership and current and current.definition.token_destination() == destination):
        raise Conflict(CHANGED_MEANWHILE)
    now = timezone.now()
    fields = {
        "destination": destination,
        "tokens": msgspec.to_builtins(issued.tokens),
        "scope": definition.auth.scope or "",
        "wanted_scope": "",
        "linked_at": now,
        "obtained_at": now,
        "expires_at": issued.expires_at,
        "broken": "",
        "refresh_after": None,
        "refresh_error": "",
    }
    LinkedAccount.objects.update_or_create(
        connection=connection,
        membership=membership,
        defaults=fields | {"version": F("version") + 1},
        create_defaults=fields,
    )
    audit.record(actor, server.workspace, "linked their account to", connection.name, server.slug)
    _announce(actor.user.pk)


@transaction.atomic
def try_again(actor: Actor, connection: Connection) -> bool:
    """Puts a token that the upstream refused back to use. False if there is none."""
    assert actor.user
    refused = links_of(actor).filter(connection=connection, broken=Breakage.REFUSED)
    _announce(actor.user.pk)
    return bool(refused.update(broken="", version=F("version") + 1))


@transaction.atomic
def unlink(actor: Actor, connection: Connection) -> LinkedAccount | None:
    """Erases the actor's own link, if they have one. Returns it as it was, for its tokens to be revoked."""
    links = LinkedAccount.objects.filter(membership__user=actor.user, connection=connection)
    link = links.select_for_update(of=["self"]).first()
    if link:
        link.delete()
        server = connection.server
        audit.record(actor, server.workspace, "unlinked their account from", connection.name, server.slug)
    return link


def _announce(person_id: int) -> None:
    bus.publish(waiting.WAKE, store.subject(person_id))


@receiver(pre_delete, sender=LinkedAccount)
def _announce_deletion(instance: LinkedAccount, **_: Any) -> None:
    """However a link goes, with its member or its connection too, every process forgets its token."""
    _announce(instance.membership.user_id)


@receiver(pre_delete, sender=Connection)
def _revoke_with_connection(instance: Connection, **_: Any) -> None:
    revoke_after_commit(instance, instance.links.all())


@receiver(pre_delete, sender=Membership)
def _revoke_with_member(instance: Membership, origin: Any, **_: Any) -> None:
    # A workspace's links have gone with its servers by now, and a query for each member would be slow.
    if isinstance(origin, QuerySet) and origin.model is Workspace:
        return
    _revoke_links_of(instance)


def _revoke_links_of(membership: Membership) -> None:
    for connection in Connection.objects.filter(links__membership=membership):
        revoke_after_commit(connection, membership.links.all())


@receiver(credentials.ending_tokens)
def _erase_links_of(membership: Membership, **_: Any) -> None:
    _revoke_links_of(membership)
    membership.links.defer("tokens").delete()


@receiver(edited)
def _end_links_that_moved(edit: Edit, **_: Any) -> None:
    """A token goes only where its person was told that it would."""
    names = [revision.key for revision in edit.revisions if revision.kind == "connection"]
    server = edit.server
    for connection in server.connections.filter(name__in=names).defer("secrets"):
        destination = connection.definition.token_destination()
        Registration.objects.filter(connection=connection).exclude(destination=destination).delete()
        moved = connection.links.exclude(destination=destination).defer("tokens")
        if link := moved.first():
            if earlier := _as_it_last_was(connection, link.destination):
                revoke_after_commit(earlier, moved)
            moved.delete()
            audit.record(
                edit.actor, server.workspace, "ended the linked accounts of", connection.name, server.slug
            )


def _as_it_last_was(connection: Connection, destination: str) -> Connection | None:
    """An unsaved copy of its last version with that destination. Only that provider may see the tokens."""
    server = connection.server
    for revision in connection_revisions(server, connection.name).reverse():
        earlier = Connection(pk=connection.pk, server=server, name=connection.name, stored=revision.stored)
        if earlier.definition.token_destination() == destination:
            if retired := server.retired_secrets.filter(name=earlier.name, version=revision.version).last():
                earlier.secrets = retired.secrets
            return earlier
    return None
