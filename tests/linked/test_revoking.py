"""Erasing a link asks the provider to revoke its tokens (RFC 7009), and says only what happened."""

import asyncio
from urllib.parse import parse_qsl

import pytest
from aiohttp import web
from asgiref.sync import sync_to_async
from django.db import transaction
from django.test import override_settings

from servers.access.deletion import delete_workspace
from servers.accounts import credentials
from servers.accounts.actors import Actor
from servers.accounts.models import Role
from servers.accounts.workspaces import remove_member, set_role
from servers.calls.credentials.linked.oauth_client import configured_client
from servers.catalog.connections import delete_connection
from servers.catalog.servers import delete_server
from servers.definitions.connections import ConnectionDefinition
from tests.dashboard.visitors import last_toast, visitor
from tests.fixtures.sites import Site
from tests.linked.helpers import link, link_id, row_of
from tests.linked.provider import CLIENT_ID, CLIENT_SECRET
from tests.linked.test_discovery import Upstream
from tests.linked.test_providers import CLIENT
from tests.support.wire import eventually

BOTH_REVOKED = [
    {"token": token, "token_type_hint": kind, "client_id": CLIENT_ID, "client_secret": CLIENT_SECRET}
    for token, kind in (("the-refresh-token", "refresh_token"), ("the-access-token", "access_token"))
]


def revocations(backend):
    return [dict(parse_qsl(one.body.decode())) for one in backend.received if one.request.path == "/revoke"]


async def remove(site, user):
    """What the page then says."""
    answer = await sync_to_async(visitor(user).post, thread_sensitive=False)(
        f"/linked/{link_id(site)}/remove/"
    )
    assert row_of(user) is None
    return str(last_toast(answer))


@pytest.fixture
def revoking(site, backend, provider):
    """`revoking(handler)` gives the connection a revocation URL, and links the owner."""

    def set_up(handler):
        auth = provider.auth | {"revoke_url": backend.on(handler, "/revoke")}
        site.connection("api", base_url=f"{backend.url}/api", auth=auth)
        link(site, site.owner, "api", "the-access-token", refresh="the-refresh-token")

    return set_up


async def test_both_tokens_are_revoked(site, backend, revoking):
    revoking(lambda _: "")
    assert "and the provider has revoked it" in await remove(site, site.owner)
    assert revocations(backend) == BOTH_REVOKED


async def test_a_discovered_provider_is_asked_where_its_metadata_says(site, backend, provider, person):
    site.connection("api", base_url=f"{backend.url}/api", auth={"type": "personal_oauth2"})
    upstream = Upstream(backend, provider)
    upstream.metadata["revocation_endpoint"] = f"{backend.url}/revoke"
    upstream.serve(upstream.paths)
    ada = await person()
    await ada.link()
    assert "has revoked it" in await remove(site, ada.user)
    assert {form["token"] for form in revocations(backend)} == set(provider.issued)
    assert backend.last.headers["Authorization"].startswith("Basic ")


@pytest.mark.parametrize("status", [200, 302, 401, 503])
async def test_a_refusal_is_told_and_the_link_goes_all_the_same(site, revoking, status):
    revoking(lambda _: web.json_response({"error": "no the-refresh-token"}, status=status))
    said = await remove(site, site.owner)
    assert "could not revoke it" in said and str(status) in said and "the-refresh-token" not in said


@pytest.mark.parametrize(
    ("error", "words"), [("unsupported_token_type", "until it expires"), ("invalid_token", "has revoked it")]
)
async def test_an_access_token_that_outlives_its_refresh_token_is_told(site, revoking, error, words):
    refusal = web.json_response({"error": error}, status=400)
    revoking(lambda request: refusal if b"access_token" in request.body else "")
    assert words in await remove(site, site.owner)


async def test_a_private_address_that_is_not_allowed_gets_nothing(site, backend, revoking):
    revoking(lambda _: "")
    with override_settings(ALLOWED_NETWORKS=[]):
        said = await remove(site, site.owner)
    assert "could not revoke it" in said and "private address" in said
    assert not backend.received


async def test_with_nowhere_to_revoke_it_the_person_is_told_to(site, backend, provider):
    link(site, site.owner, "api", "the-access-token")
    assert "revoke it where it was made" in await remove(site, site.owner)
    assert not backend.received


def leave(site):
    site.member("owner")
    remove_member(site.actor, site.workspace, site.owner)


ERASURES = {
    "left": leave,
    "removed": lambda site: remove_member(Actor.for_user(site.member("owner")), site.workspace, site.owner),
    "tokens ended": lambda site: credentials.end_all(site.actor, site.owner),
    "connection deleted": lambda site: delete_connection(site.actor, site.server, "unused"),
    "server deleted": lambda site: delete_server(site.actor, site.server),
    "workspace deleted": lambda site: delete_workspace(site.actor, site.workspace),
}


@pytest.mark.parametrize("way", ERASURES)
async def test_a_link_that_is_erased_in_another_way_is_revoked_too(site, live, backend, provider, way):
    auth = provider.auth | {"revoke_url": backend.on(lambda _: "", "/revoke")}
    site.connection("unused", base_url=f"{backend.url}/api", auth=auth)
    link(site, site.owner, "unused", "the-access-token", refresh="the-refresh-token")
    ERASURES[way](site)
    assert row_of(site.owner) is None
    await eventually(lambda: revocations(backend) == BOTH_REVOKED)


async def test_a_link_whose_connection_moved_is_revoked_where_it_came_from(
    site, live, backend, provider, revoking
):
    revoking(lambda _: "")
    auth = provider.auth | {"revoke_url": f"{backend.url}/other", "client_secret": "another-secret"}
    site.connection("api", base_url=f"{backend.url}/api", auth=auth)
    assert row_of(site.owner) is None
    await eventually(lambda: revocations(backend) == BOTH_REVOKED)
    assert len(backend.received) == 2


async def test_a_removal_waits_for_no_provider_and_one_that_is_rolled_back_revokes_nothing(
    site, live, backend, revoking
):
    may_answer = asyncio.Event()

    async def answer_late(_):
        await may_answer.wait()
        return web.Response(status=503)

    revoking(answer_late)
    colleague = site.member("member")
    link(site, colleague, "api", "the-colleagues-token")
    with transaction.atomic():
        leave(site)
        transaction.set_rollback(True)
    await asyncio.wait_for(sync_to_async(remove_member)(site.actor, site.workspace, colleague), 4)
    await eventually(lambda: revocations(backend))
    may_answer.set()
    assert [form["token"] for form in revocations(backend)] == ["the-colleagues-token"]
    assert row_of(site.owner) and not row_of(colleague)


async def test_google_is_not_asked_while_that_would_end_the_persons_other_link(site, live, backend, provider):
    auth = provider.auth | {
        "provider": "google",
        "scope": "drive",
        "revoke_url": backend.on(lambda _: "", "/revoke"),
    }
    elsewhere, colleague = Site(), site.member("member")
    set_role(elsewhere.actor, elsewhere.workspace, site.owner, Role.MEMBER)
    for each in (site, elsewhere):
        each.connection("drive", base_url=f"{backend.url}/api", auth=auth)
        link(each, site.owner, "drive", f"token-of-{each.workspace.slug}")
    link(site, colleague, "drive", "the-colleagues-token")
    delete_server(site.actor, site.server)
    await eventually(lambda: revocations(backend))
    delete_server(elsewhere.actor, elsewhere.server)
    expected = ["the-colleagues-token", f"token-of-{elsewhere.workspace.slug}"]
    await eventually(lambda: [form["token"] for form in revocations(backend)] == expected)


@pytest.mark.parametrize(
    ("auth", "revoke_url"),
    [
        ({"provider": "gitlab"}, "https://a.example/lab/oauth/revoke"),
        ({"provider": "gitlab", "token_url": "https://b.example/token"}, ""),
        ({"provider": "github"}, ""),
    ],
)
def test_a_providers_own_url_serves_only_tokens_from_its_own_token_url(auth, revoke_url):
    definition = ConnectionDefinition.parse(
        {"base_url": "https://a.example/lab/api/v4", "auth": CLIENT | auth}
    )
    assert configured_client(definition.auth, definition.base_url, {}).revoke_url == revoke_url
