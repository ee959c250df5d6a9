"""A connection with no URLs finds its MCP server's provider, and registers there."""

import json
from urllib.parse import parse_qsl

import pytest
from aiohttp import web
from django.test import override_settings
from hypothesis import given
from hypothesis import strategies as st

from servers.calls.credentials.linked import registering
from servers.calls.credentials.linked.addresses import LinkAddress
from servers.calls.credentials.linked.challenges import bearer_challenge
from servers.calls.credentials.linked.discovery import ProviderMetadata
from servers.upstream.messages import Reply
from tests.fixtures.sites import Site
from tests.linked.helpers import address_in, link_id, row_of
from tests.linked.provider import CLIENT_ID, CLIENT_SECRET
from tests.support.wire import eventually, text_of

RESOURCE = "/.well-known/oauth-protected-resource"
PROVIDER = "/.well-known/oauth-authorization-server"


class Upstream:
    """An MCP server's side of OAuth, around the stand-in provider. Tests change its documents in place."""

    def __init__(self, backend, provider):
        self.backend, url = backend, backend.url
        self.challenge = f'Bearer resource_metadata="{url}/meta", scope="read"'
        self.resource = {
            "resource": f"{url}/api",
            "authorization_servers": [url],
            "scopes_supported": ["all"],
        }
        self.metadata = {
            "issuer": url,
            "authorization_endpoint": f"{url}/authorize",
            "token_endpoint": f"{url}/token",
            "registration_endpoint": f"{url}/register",
            "code_challenge_methods_supported": ["S256"],
        }
        self.paths = {"/meta": self.resource, PROVIDER: self.metadata}
        provider.habits.client_auth, provider.habits.pkce = "basic", "required"
        backend.on(lambda _: web.Response(status=401, headers={"WWW-Authenticate": self.challenge}), "/api")
        backend.on(lambda _: {"client_id": CLIENT_ID, "client_secret": CLIENT_SECRET}, "/register")

    def serve(self, paths):
        for path, document in paths.items():
            self.backend.on(lambda _, document=document: document, path)

    def sent_to(self, path):
        return [one for one in self.backend.received if one.request.path == path]


@pytest.fixture
def upstream(backend, provider, site):
    site.connection("api", base_url=f"{backend.url}/api", auth={"type": "personal_oauth2"})
    made = Upstream(backend, provider)
    made.serve(made.paths)
    return made


def not_found(_):
    return web.Response(status=404)


async def test_two_people_link_with_one_registration(upstream, provider, person, backend):
    ada, bob = await person(), await person()
    await ada.link()
    await bob.link()
    provider.access.clear()
    assert (await ada.name(), provider.refreshes, provider.scopes) == ("ada", 1, ["read"])
    (registration,) = upstream.sent_to("/register")
    assert registration.json["application_type"] == "native"
    asked = [one.request.query for one in upstream.sent_to("/authorize")]
    asked += [dict(parse_qsl(one.body.decode())) for one in upstream.sent_to("/token")]
    assert [one["resource"] for one in asked] == [f"{backend.url}/api"] * 5


@pytest.mark.parametrize(
    ("resource_at", "issuer_path", "provider_at"),
    [
        (f"{RESOURCE}/api", "", "/.well-known/openid-configuration"),
        (RESOURCE, "/t", f"{PROVIDER}/t"),
        (RESOURCE, "/t", "/.well-known/openid-configuration/t"),
        (RESOURCE, "/t", "/t/.well-known/openid-configuration"),
    ],
)
async def test_each_well_known_place_is_tried(
    resource_at, issuer_path, provider_at, upstream, provider, person, backend
):
    upstream.challenge = "Bearer"
    upstream.metadata |= {"issuer": backend.url + issuer_path, "scopes_supported": ["offline_access", "x"]}
    upstream.resource["authorization_servers"] = [backend.url + issuer_path]
    backend.on(not_found, PROVIDER)
    upstream.serve({resource_at: upstream.resource, provider_at: upstream.metadata})
    ada = await person()
    await ada.link()
    assert (await ada.name(), provider.scopes) == ("ada", ["all", "offline_access"])


async def test_a_server_with_no_metadata_is_its_own_provider(upstream, provider, person, backend):
    upstream.challenge = "Bearer"
    backend.on(not_found, PROVIDER)
    ada = await person()
    await ada.link()
    assert (await ada.name(), provider.scopes) == ("ada", [])


@pytest.mark.parametrize(
    ("document", "change", "message"),
    [
        ("resource", {"resource": "https://other.example/api"}, "is about another server"),
        ("resource", {"authorization_servers": []}, "names no provider"),
        ("resource", {"resource": 5}, "could not be read"),
        ("metadata", {"issuer": "https://other.example"}, "is about another provider"),
        ("metadata", {"code_challenge_methods_supported": None}, "PKCE"),
        ("metadata", {"authorization_endpoint": "not a URL"}, "is not an https URL"),
        ("metadata", {"registration_endpoint": None}, "enter its client ID"),
        ("metadata", {"authorization_response_iss_parameter_supported": True}, "did not come from"),
    ],
)
async def test_metadata_that_is_not_sound_links_nothing(document, change, message, upstream, person):
    getattr(upstream, document).update(change)
    ada = await person()
    assert message in (await ada.link()).text
    assert (row_of(ada.user), upstream.sent_to("/token")) == (None, [])


async def test_a_new_provider_means_a_new_registration(upstream, provider, person, backend):
    ada = await person()
    await ada.link()
    upstream.metadata["issuer"] = upstream.resource["authorization_servers"][0] = f"{backend.url}/new"
    upstream.serve({f"{PROVIDER}/new": upstream.metadata})
    backend.on(lambda _: web.Response(status=401), "/api/me")
    address = address_in(text_of(await ada.client.call("me")))
    backend.on(provider.me, "/api/me")
    await ada.browser.submit(address)
    assert (await ada.name(), len(upstream.sent_to("/register"))) == ("ada", 2)


async def test_a_sign_in_that_never_came_back_registers_again(upstream, person):
    ada = await person()
    await ada.link(follow=False)
    await ada.link()
    await ada.link()
    assert len(upstream.sent_to("/register")) == 2


async def test_an_admins_client_stays_with_its_provider(upstream, provider, person, site, backend):
    own = {"type": "personal_oauth2", "client_id": CLIENT_ID, "client_secret": CLIENT_SECRET}
    site.connection("api", base_url=f"{backend.url}/api", auth=own)
    ada = await person()
    await ada.link()
    provider.access.clear()
    assert (await ada.name(), upstream.sent_to("/register")) == ("ada", [])
    assert CLIENT_SECRET not in json.dumps(row_of(ada.user).tokens)

    upstream.metadata["issuer"] = upstream.resource["authorization_servers"][0] = f"{backend.url}/new"
    upstream.serve({f"{PROVIDER}/new": upstream.metadata})
    assert "enter the new issuer" in (await ada.link()).text
    site.connection("api", base_url=f"{backend.url}/api", auth=own | {"issuer": f"{backend.url}/new"})
    assert "enter the new issuer" not in (await ada.link()).text


async def test_a_want_of_scope_is_asked_for_once(upstream, provider, person, site, backend):
    challenge = {"WWW-Authenticate": 'Bearer error="insufficient_scope", scope="write"'}
    backend.on(lambda _: web.Response(status=403, headers=challenge), "/api/write")
    site.tool("write", request={"connection": "api", "method": "POST", "url": "/write"})
    ada = await person()
    await ada.link()
    address = address_in(text_of(await ada.client.call("write")))
    assert await ada.name() == "ada"
    assert "asked for more permission" in (await ada.browser.open(address)).text
    await ada.browser.submit(address)
    assert provider.scopes == ["read", "write"]

    async def is_refused_without_asking():
        return "HTTP 403" in text_of(await ada.client.call("write"))

    # The process keeps the old link until it hears of the new one.
    await eventually(is_refused_without_asking)


async def test_another_pegboard_is_discovered_and_signed_in_to(site, person, live, backend):
    other, ada = Site(), await person("owner")
    other.tool("who", webhook=backend.webhook(lambda received: received.json["caller"]))
    other.workspace.memberships.create(user=ada.user, role="owner")
    site.connection("api", base_url=live.url + other.path, auth={"type": "personal_oauth2"})
    site.save("tool", name="who", mcp={"connection": "api", "name": "who"})
    consent = await ada.link()
    assert "is linked" in (await ada.browser.submit(consent.url, decision="allow")).text
    assert ada.user.email in text_of(await ada.client.call("who"))


async def test_the_client_id_is_a_document_where_the_provider_reads_those(site, person):
    provider = ProviderMetadata("", "", "", client_id_metadata_document_supported=True)
    address = LinkAddress(site.server.pk, "api")
    assert await registering.by_document(provider, address) is None
    with override_settings(PUBLIC_URL="https://localhost"):
        assert (await registering.by_document(provider, address)).client_id == address.document_url
        provider.registration_endpoint = "https://provider.example/register"
        assert await registering.by_document(provider, address) is None
    served = json.loads((await (await person()).browser.open(f"/linked/{link_id(site)}/client.json")).text)
    assert (served["client_id"], served["redirect_uris"]) == (address.document_url, [address.callback_url])


@given(st.dictionaries(st.from_regex(r"[a-z_]{1,9}", fullmatch=True), st.text(max_size=30), max_size=4))
def test_a_challenge_is_read_as_it_was_written(parameters):
    escaped = {name: value.replace("\\", "\\\\").replace('"', '\\"') for name, value in parameters.items()}
    written = ", ".join(f'{name}="{value}"' for name, value in escaped.items())
    header = f'Basic realm="a, Bearer b=c", Bearer {written}, DPoP scope=other'
    assert bearer_challenge(Reply(401, {"Www-Authenticate": header}, "")) == parameters
