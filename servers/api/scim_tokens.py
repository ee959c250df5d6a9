"""Tells a workspace's owners of the SCIM tokens whose makers have gone, and may have kept a copy."""

from functools import partial
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import receiver

from servers.accounts import mail, workspaces
from servers.accounts.actors import COMMAND_LINE
from servers.accounts.models import User, Workspace
from servers.api.models import SCIM, Token


def made_by(workspace: Workspace, user: User) -> QuerySet[Token]:
    return workspace.api_tokens.filter(role=SCIM, created_by=user.email).order_by("id")


def to_replace(workspace: Workspace) -> QuerySet[Token]:
    """Those whose maker was removed, demoted or suspended."""
    by_people = workspace.api_tokens.filter(role=SCIM).exclude(created_by=COMMAND_LINE.label)
    owners = workspaces.active_owners(workspace).values("email")
    return by_people.exclude(created_by__in=owners).order_by("id")


@receiver(workspaces.owner_lost)
def _tell_owners(workspace: Workspace, user: User, **_: Any) -> None:
    """The provider itself often removes them, and then no owner is looking at a page."""
    for token in made_by(workspace, user):
        subject = f"{workspace.slug}: replace the SCIM token “{token.name}”"
        text = (
            f"{user.email} made this token, can no longer act as an owner, and may have kept a copy. "
            "It goes on working, so that your identity provider can still add and remove people.\n\n"
            "Give the provider a new token, and then revoke this one:\n\n"
            f"{settings.PUBLIC_URL}/w/{workspace.slug}/joining/\n"
        )
        for owner in workspaces.active_owners(workspace).filter(email_proven=True):
            transaction.on_commit(partial(mail.send_unawaited, owner.email, subject, text))
