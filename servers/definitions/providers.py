"""The OAuth providers that a personal connection can name, with their URLs and departures from OAuth."""

from dataclasses import dataclass, field
from typing import Literal

_GITEA_AREAS = "activitypub admin issue misc notification organization package repository user"
_GITEA_API_SCOPES = frozenset(
    {"all", *(f"{verb}:{area}" for verb in ("read", "write") for area in _GITEA_AREAS.split())}
)


@dataclass(frozen=True)
class Provider:
    """The defaults are those of plain OAuth."""

    label: str = ""
    # These may hold {site} and {tenant}.
    authorize_url: str = ""
    token_url: str = ""
    # Only for one that revokes tokens as RFC 7009 says.
    revoke_url: str = ""
    # Whether revoking one token ends all that its person has from the same OAuth app.
    revokes_whole_app: bool = False
    # A base URL that ends in `api_path` is a company's own site. Otherwise the site is `site`.
    site: str = ""
    api_path: str = ""
    # Examples for the form.
    usual_base_url: str = ""
    usual_scope: str = ""

    scope_use: Literal["optional", "required", "none"] = "optional"
    scope_parameter: str = "scope"
    scope_separator: str = " "
    # Without it no refresh token comes.
    offline_scope: str = ""
    # For a provider that grants everything unless it is asked for one of these.
    api_scopes: frozenset[str] = frozenset()
    other_scopes: frozenset[str] = frozenset()
    authorize_query: dict[str, str] = field(default_factory=dict)
    pkce: bool = True

    client_auth: Literal["basic", "body"] = "body"
    takes_json: bool = False
    refreshes_with_redirect_uri: bool = False
    # The field of the first reply that holds the person's tokens, if they are not at its top.
    tokens_field: str = ""
    # The field of a reply that names the API's host for this person.
    api_url_field: str = ""
    # Its words for a refresh token that will never work again, beside OAuth's `invalid_grant`.
    dead_grant_errors: frozenset[str] = frozenset()


PLAIN = Provider()

PROVIDERS = {
    "atlassian": Provider(
        "Atlassian",
        "https://auth.atlassian.com/authorize",
        "https://auth.atlassian.com/oauth/token",
        usual_base_url="https://api.atlassian.com/ex/jira/CLOUD_ID",
        usual_scope="read:jira-work",
        scope_use="required",
        offline_scope="offline_access",
        authorize_query={"audience": "api.atlassian.com", "prompt": "consent"},
        pkce=False,
    ),
    "entra": Provider(
        "Microsoft Entra",
        "https://login.microsoftonline.com/{tenant}/oauth2/v2.0/authorize",
        "https://login.microsoftonline.com/{tenant}/oauth2/v2.0/token",
        usual_base_url="https://graph.microsoft.com/v1.0",
        usual_scope="User.Read",
        scope_use="required",
        offline_scope="offline_access",
        dead_grant_errors=frozenset({"interaction_required"}),
    ),
    "gitea": Provider(
        "Gitea",
        "{site}/login/oauth/authorize",
        "{site}/login/oauth/access_token",
        api_path="/api/v1",
        usual_base_url="https://git.example/api/v1",
        usual_scope="read:issue read:repository",
        scope_use="required",
        api_scopes=_GITEA_API_SCOPES,
        other_scopes=frozenset({"openid", "profile", "email", "groups", "public-only"}),
        dead_grant_errors=frozenset({"unauthorized_client"}),
    ),
    "github": Provider(
        "GitHub",
        "{site}/login/oauth/authorize",
        "{site}/login/oauth/access_token",
        site="https://github.com",
        api_path="/api/v3",
        usual_base_url="https://api.github.com",
        usual_scope="repo",
        dead_grant_errors=frozenset({"bad_refresh_token"}),
    ),
    "gitlab": Provider(
        "GitLab",
        "{site}/oauth/authorize",
        "{site}/oauth/token",
        "{site}/oauth/revoke",
        site="https://gitlab.com",
        api_path="/api/v4",
        usual_base_url="https://gitlab.com/api/v4",
        usual_scope="read_api",
        refreshes_with_redirect_uri=True,
    ),
    "google": Provider(
        "Google",
        "https://accounts.google.com/o/oauth2/v2/auth",
        "https://oauth2.googleapis.com/token",
        "https://oauth2.googleapis.com/revoke",
        revokes_whole_app=True,
        usual_base_url="https://www.googleapis.com",
        usual_scope="https://www.googleapis.com/auth/drive.readonly",
        scope_use="required",
        authorize_query={"access_type": "offline", "prompt": "consent"},
    ),
    "hubspot": Provider(
        "HubSpot",
        "https://app.hubspot.com/oauth/authorize",
        "https://api.hubapi.com/oauth/2026-09/token",
        usual_base_url="https://api.hubapi.com",
        usual_scope="crm.objects.contacts.read",
        scope_use="required",
        pkce=False,
        dead_grant_errors=frozenset({"BAD_REFRESH_TOKEN"}),
    ),
    "linear": Provider(
        "Linear",
        "https://linear.app/oauth/authorize",
        "https://api.linear.app/oauth/token",
        "https://api.linear.app/oauth/revoke",
        usual_base_url="https://api.linear.app",
        usual_scope="read",
        scope_use="required",
        scope_separator=",",
        pkce=False,
    ),
    "notion": Provider(
        "Notion",
        "https://api.notion.com/v1/oauth/authorize",
        "https://api.notion.com/v1/oauth/token",
        usual_base_url="https://api.notion.com/v1",
        scope_use="none",
        authorize_query={"owner": "user"},
        pkce=False,
        client_auth="basic",
        takes_json=True,
    ),
    "salesforce": Provider(
        "Salesforce",
        "https://login.salesforce.com/services/oauth2/authorize",
        "https://login.salesforce.com/services/oauth2/token",
        "https://login.salesforce.com/services/oauth2/revoke",
        usual_base_url="https://login.salesforce.com/services/data/v62.0",
        usual_scope="api",
        scope_use="required",
        offline_scope="refresh_token",
        api_url_field="instance_url",
    ),
    "slack": Provider(
        "Slack",
        "https://slack.com/oauth/v2/authorize",
        "https://slack.com/api/oauth.v2.access",
        usual_base_url="https://slack.com/api",
        usual_scope="search:read",
        scope_use="required",
        scope_parameter="user_scope",
        scope_separator=",",
        # PKCE makes a Slack app a public client for good.
        pkce=False,
        client_auth="basic",
        tokens_field="authed_user",
        dead_grant_errors=frozenset({"invalid_refresh_token", "token_revoked", "account_inactive"}),
    ),
}
