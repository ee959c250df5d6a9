"""How django-allauth behaves here."""

import time
from typing import Any

from allauth.account import app_settings
from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.authentication import get_authentication_records
from allauth.account.internal.flows.login import record_authentication
from allauth.account.signals import password_reset
from allauth.core import context as current
from allauth.mfa.adapter import DefaultMFAAdapter
from cryptography.fernet import Fernet
from django.conf import settings
from django.contrib.auth import update_session_auth_hash
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from servers.accounts import mail, users
from servers.accounts.models import TotpKey, User

_KNOWN_BROWSER = "known_browser"
_KNOWN_SECONDS = 365 * 24 * 3600
_UNSAID = ("account/messages/logged_in.txt", "account/messages/logged_out.txt")


def reset_url(key: str) -> str:
    user_id, _, token = key.partition("-")
    return settings.PUBLIC_URL + reverse("account_reset_password_from_key", args=[user_id, token])


def note_chosen_password(request: HttpRequest, user: User) -> None:
    """For a new account, which is signed in with no check of the password that it was just given."""
    record_authentication(request, user, "password")


class Accounts(DefaultAccountAdapter):  # type: ignore[misc]
    error_messages = DefaultAccountAdapter.error_messages | {
        "email_password_mismatch": "That email address or password is not correct."
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        """Accounts are made by `invitations`, never by allauth."""
        return False

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: Any) -> str:
        """Browsers that have signed in to an account are counted apart, so no stranger can lock them out."""
        email = str(credentials.get("email", "")).lower()
        known = request.get_signed_cookie(_KNOWN_BROWSER, None, salt=email, max_age=_KNOWN_SECONDS)
        return f"{'known' if known else 'new'} {email}"

    def post_login(self, request: HttpRequest, user: User, **options: Any) -> HttpResponse:
        response: HttpResponse = super().post_login(request, user, **options)
        response.set_signed_cookie(
            _KNOWN_BROWSER,
            "yes",
            salt=user.email,
            max_age=_KNOWN_SECONDS,
            secure=settings.SESSION_COOKIE_SECURE,
            httponly=True,
            samesite="Lax",
        )
        return response

    def is_reauthentication_required(self, **options: Any) -> bool:
        """allauth counts only a password that was confirmed, not one typed to sign in a moment ago."""
        if not super().is_reauthentication_required(**options):
            return False
        records = get_authentication_records(current.request, current.request.user)
        since = time.time() - app_settings.REAUTHENTICATION_TIMEOUT
        return not any(each["method"] == "password" and each["at"] > since for each in records)

    def reauthenticate(self, user: User, password: str) -> bool:
        if not super().reauthenticate(user, password):
            return False
        # The check may have hashed the password anew, and a session is tied to the hash.
        user.refresh_from_db(fields=["password"])
        update_session_auth_hash(current.request, user)
        return True

    def get_reset_password_from_key_url(self, key: str) -> str:
        return reset_url(key)

    def send_password_reset_mail(self, user: User, email: str, context: dict[str, Any]) -> None:
        text = (
            f"Choose a new password here:\n\n{context['password_reset_url']}\n\n"
            "The link works once, within a day. If you did not ask for it, ignore it."
        )
        mail.send_unawaited(user.email, "Reset your Pegboard password", text)

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return reverse("account")

    def add_message(
        self, request: HttpRequest, level: int, message_template: str = "", *args: Any, **options: Any
    ) -> None:
        if message_template not in _UNSAID:
            super().add_message(request, level, message_template, *args, **options)


@receiver(password_reset)
def _reclaim(request: HttpRequest, user: User, **_: Any) -> None:
    Accounts()._delete_login_attempts_cached_email(request, email=user.email)
    users.reclaim(user)


class SecondFactors(DefaultMFAAdapter):  # type: ignore[misc]
    def _cipher(self) -> Fernet:
        return Fernet(
            TotpKey.objects.get_or_create(pk=1, defaults={"key": Fernet.generate_key().decode()})[0].key
        )

    def encrypt(self, text: str) -> str:
        return self._cipher().encrypt(text.encode()).decode()

    def decrypt(self, encrypted_text: str) -> str:
        return self._cipher().decrypt(encrypted_text).decode()
