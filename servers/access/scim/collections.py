"""A workspace's users and groups, each turned from rows into SCIM resources and back."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone
from scim2_models import Meta

from servers.access.groups import editing as groups
from servers.access.groups.models import Group
from servers.access.scim import makers, people, schemas
from servers.access.scim.models import GroupRecord, Record, UserRecord
from servers.accounts.actors import Actor
from servers.accounts.models import Workspace
from servers.core import jsontext, limits
from servers.core.errors import Conflict, Refused

RECORD_BYTES = 16 * limits.KB
NAME_CHARACTERS = 256


def public_ids(texts: Iterable[str | None]) -> list[UUID]:
    """Those that could be ids of ours."""
    found = []
    for text in texts:
        with suppress(ValueError):
            found.append(UUID(text or ""))
    return found


def _meta(resource_type: str, record: Record) -> Meta:
    return Meta(resource_type=resource_type, created=record.created_at, last_modified=record.updated_at)


def _check_names(*names: str | None) -> None:
    if any(name and (len(name) > NAME_CHARACTERS or "\0" in name) for name in names):
        raise Refused(f"A name, id or address can have at most {NAME_CHARACTERS} characters, and no NUL.")


class Users:
    def __init__(self, actor: Actor, workspace: Workspace) -> None:
        self._actor = actor
        self._workspace = workspace

    def rows(self) -> QuerySet[UserRecord]:
        return self._workspace.scim_users.order_by("id")

    def equal(self, attribute: str, value: str) -> Q:
        """Holds for at least the rows whose attribute has this value."""
        if attribute == "username":
            return Q(user_name=value.lower())
        if attribute in ("emails", "emails.value") and "@" in value:
            return Q(addresses__contains=[value.lower()])
        return Q()

    def resource(self, record: UserRecord, *, with_members: bool) -> Any:
        user = schemas.FullUser.model_validate(record.stored)
        user.id = str(record.public_id)
        user.meta = _meta("User", record)
        return user

    def save(self, user: Any, record: UserRecord | None) -> UserRecord:
        record = record or UserRecord(workspace=self._workspace)
        emails = sorted(user.emails or [], key=lambda email: not email.primary)
        names = [user.user_name, *(email.value or "" for email in emails)]
        _check_names(user.external_id, *names)
        if not user.user_name.strip():
            raise Refused("A user needs a userName.")
        # Okta sends a password even to an application that takes none.
        stored = user.model_copy(update={"id": None, "meta": None, "password": None, "groups": None})
        record.stored = stored.model_dump()
        if len(jsontext.encode(record.stored)) > RECORD_BYTES:
            raise Refused(f"A user's attributes can have at most {RECORD_BYTES // limits.KB} KB.")
        record.external_id = user.external_id or ""
        record.user_name = user.user_name.lower()
        record.addresses = [name.lower() for name in names if "@" in name]
        # Leaving it out neither removes anyone nor brings them back.
        if user.active is not None:
            record.active = user.active
        people.save(self._actor, record)
        return record

    def delete(self, record: UserRecord) -> None:
        people.delete(self._actor, record)


class Groups:
    def __init__(self, actor: Actor, workspace: Workspace, only_members: list[UUID] | None = None) -> None:
        """With `only_members`, a group's other members are neither read nor changed."""
        self._actor = actor
        self._workspace = workspace
        self._considered = Q() if only_members is None else Q(public_id__in=only_members)

    def rows(self) -> QuerySet[GroupRecord]:
        records = GroupRecord.objects.filter(group__workspace=self._workspace)
        return records.select_related("group__workspace").order_by("id")

    def equal(self, attribute: str, value: str) -> Q:
        """Holds for at least the rows whose attribute has this value."""
        if attribute == "displayname":
            return Q(group__name__iexact=value)
        if attribute in ("members", "members.value"):
            return Q(members__public_id__in=public_ids([value]))
        return Q()

    def resource(self, record: GroupRecord, *, with_members: bool) -> Any:
        members = record.members.filter(self._considered).order_by("id")
        ids = members.values_list("public_id", flat=True) if with_members else []
        return schemas.Group(
            id=str(record.public_id),
            external_id=record.external_id or None,
            display_name=record.group.name,
            members=[schemas.Member(value=str(each), ref=f"Users/{each}") for each in ids] or None,
            meta=_meta("Group", record),
        )

    def save(self, group: Any, record: GroupRecord | None) -> GroupRecord:
        """A member that is not one of the workspace's users is left out, so that the other changes hold."""
        _check_names(group.display_name, group.external_id)
        namesake = groups.find(self._workspace, group.display_name)
        if record is None:
            record = GroupRecord(group=self._new_group(group.display_name, namesake))
        elif namesake not in (None, record.group):
            raise Conflict(f"There is already a group named “{group.display_name}”.")
        groups.rename(self._actor, record.group, group.display_name)
        record.external_id = group.external_id or ""
        record.updated_at = timezone.now()
        record.save()
        self._set_members(record, public_ids([member.value for member in group.members or []]))
        return record

    def _set_members(self, record: GroupRecord, ids: list[UUID]) -> None:
        named = self._workspace.scim_users.filter(public_id__in=ids)
        wanted = set(named.values_list("pk", flat=True))
        joining = named.filter(makers.may_join_groups(self._actor, self._workspace)).values_list("pk", "user")
        present = dict(record.members.filter(self._considered).values_list("pk", "user"))
        added = {pk: user for pk, user in joining if pk not in present}
        removed = {pk: user for pk, user in present.items() if pk not in wanted}
        record.members.add(*added)
        record.members.remove(*removed)
        groups.change_members(self._actor, record.group, self._memberships(added), self._memberships(removed))

    def _memberships(self, users_by_record: Mapping[int, int | None]) -> set[int]:
        found = self._workspace.memberships.filter(
            user__in=[user for user in users_by_record.values() if user]
        )
        return set(found.values_list("pk", flat=True))

    def _new_group(self, name: str, namesake: Group | None) -> Group:
        """An empty group of that name is taken over, with its scopes: a manifest may have made it."""
        if namesake and (namesake.source != Group.Source.HAND or namesake.members.exists()):
            raise Conflict(f"There is already a group named “{name}”.")
        group = namesake or groups.create(self._actor, self._workspace, name)
        group.source = Group.Source.SCIM
        group.save(update_fields=["source"])
        return group

    def delete(self, record: GroupRecord) -> None:
        groups.delete(self._actor, record.group)
