"""The part of a connection's form that gives its `auth`."""

import re

from django import forms

from servers.core.jsontext import JSON
from servers.dashboard.shared.forms import TextField, line_field, secret_field
from servers.definitions.auth import AUTH_TYPES, Auth
from servers.definitions.providers import PROVIDERS

AUTH_LABELS = {
    "": "None",
    "bearer": "Bearer token",
    "header": "Key in a header",
    "query": "Key in the query",
    "basic": "User name and password",
    "oauth2": "OAuth client credentials",
    "personal_oauth2": "Each person signs in (OAuth)",
    "personal_token": "Each person pastes a token",
}
_SCHEME = re.compile(r"(?i)(authorization:\s*)?bearer\s")


class AuthFields(forms.Form):
    auth_type = forms.ChoiceField(label="Authentication", choices=list(AUTH_LABELS.items()), required=False)
    auth_token = secret_field("Token", help_text="Sent as Authorization: Bearer, followed by the token.")
    auth_name = line_field("X-API-Key", mono=True, label="Sent as", required=False)
    auth_value = secret_field("Key")
    auth_username = line_field(label="User name", required=False)
    auth_password = secret_field("Password", strip=False)
    no_password = forms.BooleanField(
        label="The password is empty",
        required=False,
        help_text="The user name is not secret. If it is a key, use an Authorization header instead.",
    )
    auth_token_url = line_field(
        "https://auth.example.com/oauth/token", mono=True, label="Token URL", required=False
    )
    auth_client_id = line_field(mono=True, label="Client ID", required=False)
    auth_client_secret = secret_field("Client secret")
    auth_scope = line_field("orders:read orders:write", mono=True, label="Scope", required=False)
    auth_audience = line_field(mono=True, label="Audience", required=False)
    auth_client_auth = forms.ChoiceField(
        label="Send the client’s credentials",
        choices=[
            ("", "In the usual way"),
            ("basic", "In a Basic header"),
            ("body", "In the body"),
            ("none", "It has no secret"),
        ],
        required=False,
    )
    auth_provider = forms.ChoiceField(
        label="Provider",
        choices=[("", "Another, or an MCP server"), *((name, one.label) for name, one in PROVIDERS.items())],
        required=False,
    )
    auth_tenant = line_field("organizations", mono=True, label="Directory (tenant)", required=False)
    auth_authorize_url = line_field(
        "https://auth.example.com/oauth/authorize", mono=True, label="Authorize URL", required=False
    )
    auth_revoke_url = line_field(
        "https://auth.example.com/oauth/revoke",
        mono=True,
        label="Revocation URL",
        required=False,
        help_text="Where a person’s token is revoked when their link is erased.",
    )
    auth_issuer = line_field(
        mono=True,
        label="Issuer",
        required=False,
        help_text="If the provider names itself, it must be as this.",
    )
    auth_pkce = forms.TypedChoiceField(
        label="PKCE",
        choices=[("", "As the provider expects"), ("True", "On"), ("False", "Off")],
        coerce=lambda chosen: chosen == "True",
        empty_value=None,
        required=False,
    )
    token_header = line_field("Authorization", mono=True, label="Header", required=False)
    token_prefix = line_field(
        mono=True, label="Before the token", required=False, help_text="A word is followed by a space."
    )
    auth_help = TextField(
        rows=2, label="Help for people", placeholder="Make a token under Profile, with read access."
    )
    auth_editors_may_change = forms.BooleanField(
        label="Let editors change this connection and its items",
        required=False,
        help_text="Whoever edits a tool decides what is done in its callers’ names. Else only owners can.",
    )

    # The fields that show problems at these places of a personal token's definition.
    TOKEN_PLACES = {"auth.name": "token_header", "auth.prefix": "token_prefix"}

    def initial_auth(self, auth: JSON) -> JSON:
        self._token_auth = Auth(type="personal_token")
        if auth.get("type") == "personal_token":
            self._token_auth = Auth.model_validate(auth)
        return {f"auth_{key}": value for key, value in auth.items()} | {
            "token_header": self._token_auth.name,
            "token_prefix": self._token_auth.personal_header[1].strip(),
        }

    def clean_auth_token(self) -> str:
        token: str = self.cleaned_data["auth_token"]
        if self.cleaned_data.get("auth_type") == "bearer" and (start := _SCHEME.match(token)):
            raise forms.ValidationError(f"Leave out “{start[0].strip()}”. Pegboard adds that itself.")
        return token

    def auth(self) -> JSON | None:
        cleaned = self.cleaned_data
        if not (kind := cleaned["auth_type"]):
            return None
        if kind == "personal_token":
            return self._personal_token()
        needed, optional, secret = AUTH_TYPES[kind]
        auth = {"type": kind} | {key: cleaned[f"auth_{key}"] or None for key in (*needed, *optional, secret)}
        if kind == "personal_oauth2":
            auth["pkce"] = cleaned["auth_pkce"]
            if auth["provider"] != "entra":
                auth["tenant"] = None
        if kind == "basic":
            auth["username"] = cleaned["auth_username"]
            if cleaned["no_password"] and not auth["password"]:
                auth["password"] = ""
        return auth

    def _personal_token(self) -> JSON:
        cleaned = self.cleaned_data
        name, prefix = cleaned["token_header"] or None, cleaned["token_prefix"]
        if (name, prefix) == (self.initial["token_header"], self.initial["token_prefix"]):
            prefix = self._token_auth.prefix
        elif prefix[-1:].isalnum():
            prefix += " "
        return {
            "type": "personal_token",
            "name": name,
            "prefix": prefix,
            "help": cleaned["auth_help"] or None,
            "editors_may_change": cleaned["auth_editors_may_change"],
        }
