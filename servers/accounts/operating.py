"""What the operator alone may do to accounts. Each is recorded in the workspaces of the account."""

from allauth.account.forms import default_token_generator
from allauth.account.utils import user_pk_to_url_str
from allauth.mfa.models import Authenticator
from django.db import transaction
from django.db.models import F

from servers.accounts import audit, credentials, installation
from servers.accounts.actors import Actor
from servers.accounts.adapters import reset_url
from servers.accounts.models import Installation, Invitation, Membership, Role, User, Workspace
from servers.accounts.workspaces import announce_for_user, owner_lost
from servers.core.errors import Forbidden, Refused


def _require_operator(actor: Actor) -> None:
    if not actor.is_operator:
        raise Forbidden("Only the operator of this Pegboard can do this.")


def _record(actor: Actor, user: User, action: str) -> None:
    _require_operator(actor)
    if actor.user == user:
        raise Refused("Change your own account on your account page.")
    for workspace in Workspace.objects.filter(memberships__user=user):
        audit.record(actor, workspace, action, user.email)


def set_sign_up(actor: Actor, *, is_open: bool) -> None:
    _require_operator(actor)
    Installation.objects.filter(pk=installation.current().pk).update(signup_open=is_open)


@transaction.atomic
def password_link(actor: Actor, user: User) -> str:
    _record(actor, user, "made a password link for")
    return reset_url(f"{user_pk_to_url_str(user)}-{default_token_generator.make_token(user)}")


@transaction.atomic
def remove_second_factor(actor: Actor, user: User) -> None:
    _record(actor, user, "turned off two-factor sign-in for")
    Authenticator.objects.filter(user=user).delete()


@transaction.atomic
def suspend(actor: Actor, user: User) -> None:
    """Everything that they hold stops working. Until `restore`, an owner can still rescue a key."""
    _record(actor, user, "suspended the account of")
    User.objects.filter(pk=user.pk).update(is_active=False, suspensions=F("suspensions") + 1)
    for workspace in Workspace.objects.filter(memberships__user=user, memberships__role=Role.OWNER):
        owner_lost.send(Membership, workspace=workspace, user=user)
    announce_for_user(user)


@transaction.atomic
def restore(actor: Actor, user: User, *, revoke_tokens: bool = False) -> None:
    """Their sessions and keys stay ended. Their API tokens and clients work again, unless revoked."""
    _record(actor, user, "restored the account of")
    if not User.objects.filter(pk=user.pk, is_active=False).update(is_active=True):
        raise Refused(f"{user.email} is not suspended.")
    if revoke_tokens:
        credentials.end_all(actor, user)
        Invitation.objects.filter(invited_by=user).delete()
    else:
        credentials.end_keys(actor, user)
    announce_for_user(user)
