"""What a SCIM token may do while its maker is not an owner: read, and take access away.

The maker may have kept a copy, so it must give nobody anything. Were it revoked, the provider's removals of
people would stop arriving. For the same reason, a removal holds even if the rest of its request is refused.
"""

from typing import Any
from uuid import UUID

from servers.access.scim import schemas
from servers.access.scim.collections import Groups, Users, public_ids
from servers.access.scim.models import GroupRecord, UserRecord
from servers.accounts import workspaces
from servers.accounts.actors import Actor
from servers.accounts.models import Workspace
from servers.core.errors import Refused

_WHY = (
    "This token can only take access away, because its maker can no longer act as an owner. "
    "An owner must make a new SCIM token."
)
_NOTHING_CHANGED = f"Nothing was changed. {_WHY}"


class PartlyRefused(Refused):
    """The request's removals were made, and must be committed."""


def applies_to(actor: Actor, workspace: Workspace) -> bool:
    if actor.maker_id is None:
        return False
    return not workspaces.active_owners(workspace).filter(pk=actor.maker_id).exists()


def _identity_of(user: Any) -> tuple[str, str, set[str]]:
    """What decides whom a record, and so its groups, will be matched to."""
    addresses = {email.value.lower() for email in user.emails or [] if email.value}
    return user.user_name.lower(), user.external_id or "", addresses


class RemovalOnlyUsers(Users):
    def save(self, user: Any, record: UserRecord | None) -> UserRecord:
        if record is None or (user.active and not record.active):
            raise Refused(_NOTHING_CHANGED)
        current = self.resource(record, with_members=False)
        if _identity_of(user) == _identity_of(current):
            return super().save(user, record)
        if record.active and user.active is False:
            current.active = False
            super().save(current, record)
            raise PartlyRefused(f"The user was deactivated, and nothing else was changed. {_WHY}")
        raise Refused(_NOTHING_CHANGED)

    def delete(self, record: UserRecord) -> None:
        # Such a record may be all that keeps its person from joining at single sign-on.
        if not record.active and record.user_id is None:
            raise Refused(_NOTHING_CHANGED)
        super().delete(record)


def _member_ids(group: Any) -> set[UUID]:
    return set(public_ids(member.value for member in group.members or []))


def _names_of(group: Any) -> tuple[str, str]:
    """Manifests give scopes to a group by its name, and the provider finds it by either."""
    return group.display_name, group.external_id or ""


class RemovalOnlyGroups(Groups):
    def save(self, group: Any, record: GroupRecord | None) -> GroupRecord:
        if record is None:
            raise Refused(_NOTHING_CHANGED)
        current = self.resource(record, with_members=True)
        present, wanted = _member_ids(current), _member_ids(group)
        would_add = self._workspace.scim_users.filter(public_id__in=wanted - present).exists()
        if not would_add and _names_of(group) == _names_of(current):
            return super().save(group, record)
        if present - wanted:
            current.members = [schemas.Member(value=str(each)) for each in present & wanted]
            super().save(current, record)
            raise PartlyRefused(f"The members to remove were removed, and nothing else was changed. {_WHY}")
        raise Refused(_NOTHING_CHANGED)
