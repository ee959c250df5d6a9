"""Keeps a workspace's members in step with the provider's records of people.

A record is bound to a present member at once, and to anyone else only at their single sign-on, if their
address is at one of the workspace's domains. A bound record is active exactly while its person is a member.
Callers hold the workspace's lock, except where a function takes it.
"""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import receiver
from django.utils import timezone

from servers.access.groups import editing as groups
from servers.access.groups.models import Group
from servers.access.scim import makers
from servers.access.scim.models import UserRecord
from servers.accounts import audit, workspaces
from servers.accounts.actors import Actor
from servers.accounts.models import Membership, Role, User, Workspace
from servers.core.errors import Conflict, Refused

RECORDS_PER_WORKSPACE = 100_000


def list_new_members(workspace: Workspace) -> None:
    """Gives an active record to each member who came some other way, so that the provider can manage them."""
    listed = workspace.scim_users.filter(active=True, user__isnull=False).values("user")
    unlisted = list(workspace.memberships.exclude(user__in=listed).select_related("user").order_by("id"))
    if not unlisted:
        return
    users = [membership.user for membership in unlisted]
    by_user = {record.user_id: record for record in workspace.scim_users.filter(user__in=users)}
    unbound = workspace.scim_users.filter(user=None, addresses__overlap=[user.email for user in users])
    by_address = {address: record for record in unbound for address in record.addresses}
    new = []
    for membership in unlisted:
        user = membership.user
        record = by_user.get(user.pk) or by_address.get(user.email)
        if record and record.user_id in (None, user.pk):
            record.user = user
            _save_active(record, True)
            _enter_groups(groups.PROVIDER, record, membership)
        else:
            new.append(_listing(workspace, user))
    UserRecord.objects.bulk_create(new, batch_size=1000, ignore_conflicts=True)


def _listing(workspace: Workspace, user: User) -> UserRecord:
    emails = [{"value": user.email, "type": "work", "primary": True}]
    return UserRecord(
        workspace=workspace,
        user=user,
        provisioned=False,
        stored={"userName": user.email, "emails": emails, "active": True},
        user_name=user.email,
        addresses=[user.email],
    )


def save(actor: Actor, record: UserRecord) -> None:
    """Stores what the provider sent, and makes it true of the workspace."""
    workspace = record.workspace
    makers.check_admission(actor, record)
    if record.user_id is None:
        _bind_to_member(record)
    others = workspace.scim_users.exclude(pk=record.pk)
    if others.filter(user_name=record.user_name).exists():
        raise Conflict(f"There is already a user named “{record.user_name}”.")
    if record.pk is None:
        _check_newcomer(record)
    record.provisioned, record.updated_at = True, timezone.now()
    record.save()
    if not record.active:
        _remove(actor, record)
    elif record.user:
        _admit(actor, record, record.user)


def _bind_to_member(record: UserRecord) -> None:
    """By the first of its addresses that is a member's. It takes the place of the record that listed them."""
    members = User.objects.filter(memberships__workspace=record.workspace, email__in=record.addresses)
    record.user = min(members, key=lambda user: record.addresses.index(user.email), default=None)
    listing = record.user and record.workspace.scim_users.filter(user=record.user).first()
    if not listing:
        return
    if listing.provisioned:
        raise Conflict(f"The user “{listing.user_name}” already has this address.")
    if record.pk is None:
        record.pk, record.public_id = listing.pk, listing.public_id
    else:
        record.group_records.add(*listing.group_records.all())
        listing.delete()


def _check_newcomer(record: UserRecord) -> None:
    """A name that is no address may get one later, so it is kept, and binds to nobody until then."""
    workspace = record.workspace
    at_a_domain = any(address.rpartition("@")[2] in workspace.domains for address in record.addresses)
    if record.user_id is None and record.user_name in record.addresses and not at_a_domain:
        raise Refused(
            f"{record.user_name} is neither a member of this workspace nor at one of its domains. "
            "Invite them, or ask the operator to give the workspace their domain."
        )
    if workspace.scim_users.count() >= RECORDS_PER_WORKSPACE:
        raise Refused(f"A workspace can have at most {RECORDS_PER_WORKSPACE:,} SCIM users.")


def delete(actor: Actor, record: UserRecord) -> None:
    record.delete()
    _remove(actor, record)


def _remove(actor: Actor, record: UserRecord) -> None:
    workspace = record.workspace
    workspace.invitations.filter(email__in=record.addresses).delete()
    if record.user and workspace.memberships.filter(user=record.user).exists():
        workspaces.remove_member(actor, workspace, record.user)


def _admit(actor: Actor, record: UserRecord, user: User) -> None:
    """Someone who comes back is a plain member: only an owner gives a higher role."""
    membership, is_new = Membership.objects.get_or_create(
        workspace=record.workspace, user=user, defaults={"role": Role.MEMBER}
    )
    if is_new:
        audit.record(actor, record.workspace, "added member", user.email)
    _enter_groups(actor, record, membership)


def _enter_groups(actor: Actor, record: UserRecord, membership: Membership) -> None:
    for group in Group.objects.filter(scim_record__members=record).exclude(members__membership=membership):
        groups.change_members(actor, group, {membership.pk}, set())


def waiting_for(email: str, domain: str) -> QuerySet[UserRecord]:
    """The records that a single sign-on with this proven address would bind."""
    return UserRecord.objects.filter(
        user=None,
        active=True,
        addresses__contains=[email],
        workspace__domains__contains=[domain],
        workspace__scopes_confirmed=True,
    ).select_related("workspace")


@transaction.atomic
def bind_at_sign_on(record: UserRecord, user: User) -> None:
    workspaces.lock(record.workspace)
    records = record.workspace.scim_users
    if records.filter(user=user).exists():
        return
    if records.filter(pk=record.pk, user=None, active=True).update(user=user):
        _admit(groups.PROVIDER, record, user)


def _save_active(record: UserRecord, active: bool) -> None:
    record.active = record.stored["active"] = active
    record.updated_at = timezone.now()
    record.save()


@receiver(workspaces.member_removed)
def _unbind_removed_member(workspace: Workspace, user: User, **_: Any) -> None:
    """Someone whom an owner removed, or who left, is from then on a new person to the provider."""
    for record in workspace.scim_users.filter(user=user, active=True):
        if record.provisioned:
            record.user = None
            _save_active(record, False)
        else:
            record.delete()
