"""A SCIM token outlives its maker's role, so that the provider can go on removing people.

Its maker may have kept a copy, so from then on it gives them nothing.
"""

from django.db.models import Q

from servers.access.scim.models import UserRecord
from servers.accounts.actors import Actor
from servers.accounts.models import Role, User, Workspace
from servers.core.errors import Refused


def _former_owner(actor: Actor, workspace: Workspace) -> User | None:
    """The token's maker, if they are no longer an owner."""
    if actor.maker_id is None:
        return None
    owners = workspace.memberships.filter(role=Role.OWNER).values("user")
    return User.objects.filter(pk=actor.maker_id).exclude(pk__in=owners).first()


def check_admission(actor: Actor, record: UserRecord) -> None:
    """Call it before the record is bound. One that would wait for the maker's sign-on is refused too."""
    maker = _former_owner(actor, record.workspace) if record.active else None
    if maker is None:
        return
    would_bind = record.user_id is None and maker.email in record.addresses
    would_return = record.user_id == maker.pk and not record.workspace.memberships.filter(user=maker).exists()
    if would_bind or would_return:
        raise Refused(
            f"{maker.email} made this token and is no longer an owner, so it cannot add them. "
            "An owner can invite them, or make a new SCIM token."
        )


def may_join_groups(actor: Actor, workspace: Workspace) -> Q:
    """Holds for the records that this token may add to a group."""
    maker = _former_owner(actor, workspace)
    return ~(Q(user=maker) | Q(addresses__contains=[maker.email])) if maker else Q()
