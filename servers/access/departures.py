"""What a member leaves behind. A key belongs to its server, but its maker has seen it."""

from collections.abc import Collection, Iterable

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from servers.access.keys import revoke_key
from servers.access.models import Key
from servers.accounts.actors import Actor
from servers.accounts.models import User, Workspace
from servers.accounts.workspaces import remove_member


def keys_made_by(workspace: Workspace, labels: Collection[str]) -> QuerySet[Key]:
    """Those that still work, of the actors with these labels."""
    keys = Key.objects.filter(server__workspace=workspace, created_by__in=labels, revoked_at=None)
    return keys.exclude(expires_at__lte=timezone.now()).select_related("server__workspace").order_by("id")


@transaction.atomic
def remove_with_keys(actor: Actor, workspace: Workspace, user: User, keys: Iterable[Key]) -> None:
    for key in keys:
        revoke_key(actor, key.server, key.name)
    remove_member(actor, workspace, user)
