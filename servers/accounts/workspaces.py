"""Workspaces and their members."""

from collections.abc import Collection

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.dispatch import Signal

from servers.accounts import audit, credentials, installation
from servers.accounts.actors import COMMAND_LINE, Actor
from servers.accounts.checks import check_fields
from servers.accounts.lookups import require
from servers.accounts.models import FormerMember, Membership, RetiredName, Role, User, Workspace
from servers.core import bus
from servers.core.errors import Forbidden, Invalid, NotFound, Refused

ACCESS_CHANGED = "access"
# Their ids must fit in one event.
MOST_PEOPLE_NAMED = 300

# Each is sent inside the transaction, with `workspace` and `user`.
member_removed = Signal()
# An owner was removed, demoted or suspended.
owner_lost = Signal()


def announce_access_change(workspace_id: int, person_ids: Collection[int] = ()) -> None:
    """Makes every process forget this workspace's callers, and check its open streams again.

    With `person_ids`, that is only those people and the servers' keys.
    """
    if 0 < len(person_ids) <= MOST_PEOPLE_NAMED:
        bus.publish(ACCESS_CHANGED, workspace_id, list(person_ids))
    else:
        bus.publish(ACCESS_CHANGED, workspace_id)


def has_departed(user: User) -> bool:
    """Whether they left their last workspace. One of their own would let them send requests from here."""
    if user.is_operator or user.memberships.exists() or installation.current().signup_open:
        return False
    return FormerMember.objects.filter(user=user).exists()


@transaction.atomic
def create_workspace(actor: Actor, slug: str, name: str = "") -> Workspace:
    if not actor.user and actor is not COMMAND_LINE:
        raise Forbidden("A token cannot create workspaces.")
    if actor.user and has_departed(actor.user):
        raise Forbidden("You are no longer in any workspace, so you cannot create one.")
    workspace = Workspace(slug=slug, name=name or slug)
    check_fields(workspace, "slug", "name")
    taken = Invalid.at("slug", message=f"“{slug}” is taken.")
    try:
        workspace.save()
    except IntegrityError:
        raise taken from None
    # Read after the save, which waits for a deletion that is under way.
    if retired := RetiredName.objects.filter(slug=slug).first():
        if not (actor.is_operator or retired.last_owners.filter(pk=actor.person_id or 0).exists()):
            raise taken
        retired.delete()
    if owner := actor.user or User.objects.filter(is_operator=True).order_by("id").first():
        Membership.objects.create(workspace=workspace, user=owner, role=Role.OWNER)
    audit.record(actor, workspace, "created workspace", slug)
    workspace.role = Role.OWNER
    return workspace


def retire_name(workspace: Workspace) -> None:
    """Whoever took the name would receive what the workspace's old clients send."""
    owners = workspace.memberships.filter(role=Role.OWNER).values_list("user_id", flat=True)
    RetiredName.objects.create(slug=workspace.slug).last_owners.set(owners)


def lock(workspace: Workspace) -> None:
    """Changes of membership take turns, so that two owners cannot each remove the other."""
    Workspace.objects.select_for_update(no_key=True).filter(pk=workspace.pk).first()


@transaction.atomic
def rename_workspace(actor: Actor, workspace: Workspace, name: str) -> None:
    require(actor, workspace, Role.OWNER)
    renamed = Workspace(name=name.strip())
    check_fields(renamed, "name")
    Workspace.objects.filter(pk=workspace.pk).update(name=renamed.name)
    audit.record(actor, workspace, "renamed the workspace to", renamed.name)


def active_owners(workspace: Workspace) -> QuerySet[User]:
    """Those who are not suspended."""
    return User.objects.filter(is_active=True, memberships__workspace=workspace, memberships__role=Role.OWNER)


def get_member(workspace: Workspace, user_id: int) -> User:
    user = User.objects.filter(memberships__workspace=workspace, pk=user_id).first()
    if user is None:
        raise NotFound("There is no such member.")
    return user


def member_with_email(workspace: Workspace, email: str) -> Membership:
    membership = (
        workspace.memberships.select_related("user").filter(user__email=email.strip().lower()).first()
    )
    if membership is None:
        raise NotFound(f"{email} is not a member of {workspace.slug}.")
    return membership


@transaction.atomic
def set_role(actor: Actor, workspace: Workspace, user: User, role: Role) -> None:
    """Add a member, or change one's role."""
    lock(workspace)
    require(actor, workspace, Role.OWNER)
    _keep_an_owner(workspace, user, role)
    was_owner = active_owners(workspace).filter(pk=user.pk).exists()
    Membership.objects.update_or_create(workspace=workspace, user=user, defaults={"role": role})
    if was_owner and role != Role.OWNER:
        owner_lost.send(Membership, workspace=workspace, user=user)
    _after_change(workspace, user, role)
    audit.record(actor, workspace, f"gave the {role} role to", user.email)


@transaction.atomic
def remove_member(actor: Actor, workspace: Workspace, user: User) -> None:
    """Anyone may leave. Their keys are revoked, and their other credentials go with the membership."""
    lock(workspace)
    leaving = actor.user == user
    require(actor, workspace, Role.MEMBER if leaving else Role.OWNER)
    _keep_an_owner(workspace, user, None)
    was_owner = active_owners(workspace).filter(pk=user.pk).exists()
    # Locked first, so that a key that is being made is either seen here or refused.
    for membership in workspace.memberships.filter(user=user).select_for_update(no_key=True):
        credentials.ending_keys.send(Membership, actor=actor, membership=membership)
        membership.delete()
    FormerMember.objects.get_or_create(workspace=workspace, user=user)
    member_removed.send(Membership, workspace=workspace, user=user)
    if was_owner:
        owner_lost.send(Membership, workspace=workspace, user=user)
    _after_change(workspace, user, None)
    audit.record(actor, workspace, *(("left", workspace.slug) if leaving else ("removed member", user.email)))


def _keep_an_owner(workspace: Workspace, user: User, new_role: Role | None) -> None:
    """A workspace that a command made has none until the operator's account exists."""
    owners = workspace.memberships.filter(role=Role.OWNER)
    if new_role == Role.OWNER or not owners.filter(user=user).exists():
        return
    if not owners.exclude(user=user).filter(user__is_active=True).exists():
        raise Refused(
            "A workspace must keep an owner who is not suspended. Make someone else an owner first."
        )


def _after_change(workspace: Workspace, user: User, new_role: Role | None) -> None:
    # An older invitation must not undo this change, and nor must one that a former owner made.
    workspace.invitations.filter(email=user.email).delete()
    if new_role != Role.OWNER:
        workspace.invitations.filter(invited_by=user).delete()
    announce_access_change(workspace.pk, [user.pk])


def announce_for_user(user: User) -> None:
    for workspace_id in user.memberships.values_list("workspace_id", flat=True):
        announce_access_change(workspace_id, [user.pk])
