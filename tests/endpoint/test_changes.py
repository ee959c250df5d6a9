"""Edits on one process, streams on another."""

import asyncio
import json
from contextlib import AsyncExitStack, contextmanager
from datetime import UTC, datetime, timedelta

import psycopg
import pytest
from standardwebhooks import Webhook

from servers.access import scopes
from servers.access.keys import revoke_key
from servers.accounts.models import Role
from servers.catalog.items import delete_items, set_enabled
from servers.catalog.scopes import Scope
from servers.catalog.servers import delete_server
from servers.core import limits
from servers.endpoint import app
from servers.endpoint.legacy import sessions
from servers.endpoint.models import Session
from servers.protocol.client import Client
from tests.access.oauth.apps import access_token
from tests.support.wire import LEGACY, META, eventually

TOOLS, RESOURCES, PROMPTS = (
    f"notifications/{name}/list_changed" for name in ("tools", "resources", "prompts")
)
UPDATED = "notifications/resources/updated"


async def test_each_edit_sends_only_the_right_notification(site, live, either_era):
    site.resource("docs://a", "one")
    site.resource("docs://b", "one")
    await either_era.names("resources")
    async with either_era.at(live.urls[1]).listen("docs://a") as stream:

        async def heard(marker):
            """All up to two edits of a prompt. The first may be told together with earlier edits."""
            methods = []
            for number in range(2):
                site.prompt("marker", "x", description=f"{marker} {number}")
                methods += (await stream.methods_until(PROMPTS))[:-1]
            return methods

        tool = site.tool("t")
        assert await heard("created") == [TOOLS]
        site.tool("t", webhook={"url": "https://hooks.example/moved"})
        site.resource("docs://b", "two")
        site.configure(title="Renamed")
        assert await heard("nothing that is listed") == []
        set_enabled(site.actor, site.server, tool, False)
        assert await heard("disabled") == [TOOLS]
        site.tool("t", description="unseen", enabled=False)
        delete_items(site.actor, site.server, [tool])
        assert await heard("already unseen") == []
        site.template("orders://{id}", webhook={"url": "https://hooks.example"})
        assert await heard("template") == [RESOURCES]
        site.resource("docs://a", "two")
        updated = await stream.next()
        assert (updated["method"], updated["params"]["uri"]) == (UPDATED, "docs://a")
        read = await either_era.result("resources/read", uri="docs://a")
        assert read["contents"][0]["text"] == "two"


async def test_a_modern_stream_gets_only_what_it_asked_for(site, modern):
    message = modern.message("subscriptions/listen", notifications={"promptsListChanged": True})
    async with modern.open(message) as stream:
        assert stream.response.headers["x-accel-buffering"] == "no"
        assert (await stream.next())["params"]["notifications"] == {"promptsListChanged": True}
        site.tool("t")
        site.prompt("p", "x")
        heard = await stream.next()
        assert (heard["method"], heard["params"]["_meta"]) == (
            PROMPTS,
            {META + "subscriptionId": message["id"]},
        )


async def test_a_scoped_caller_hears_nothing_of_other_items(site, connect):
    client = await connect(key=site.new_key(scope=Scope(read_only=True)))
    async with client.listen() as stream:
        site.tool("writes")
        site.prompt("p", "x")
        assert (await stream.next())["method"] == PROMPTS
        site.tool("writes", annotations={"readOnlyHint": True})
        assert (await stream.next())["method"] == TOOLS


@pytest.mark.slow
async def test_no_list_is_stale_over_500_edits(site, live, connect):
    clients = [await connect(url=url) for url in live.urls] + [
        await connect(LEGACY, url=url) for url in live.urls
    ]
    async with AsyncExitStack() as stack:
        streams = [await stack.enter_async_context(client.listen()) for client in clients[1:3]]

        async def list_everywhere_once_told(stream):
            assert (await stream.next())["method"] == TOOLS
            lists = await asyncio.gather(*(client.result("tools/list") for client in clients))
            return {listed["tools"][0]["description"] for listed in lists}

        for edit in map(str, range(500)):
            site.tool("t", description=edit)
            assert await asyncio.gather(*map(list_everywhere_once_told, streams)) == [{edit}, {edit}]


async def test_a_new_tool_or_argument_works_at_once_on_any_process(site, live, modern, backend):
    for number in range(20):
        schema = {"type": "object", "properties": {"n": {"const": number}}}
        site.tool(f"t{number // 2}", input_schema=schema, webhook={"url": backend.url})
        assert not (await modern.at(live.urls[number % 2]).call(f"t{number // 2}", {"n": number})).get(
            "isError"
        )


async def test_a_legacy_stream_is_told_what_it_missed(site, live, legacy):
    site.resource("docs://a", "one")
    await legacy.names("resources")
    await legacy.result("resources/subscribe", uri="docs://a")
    site.tool("t")
    site.resource("docs://a", "two")
    async with legacy.at(live.urls[1]).listen() as stream:
        assert await stream.methods_until(UPDATED) == [TOOLS, UPDATED]
    await legacy.names()
    await legacy.result("resources/read", uri="docs://a")
    async with legacy.listen() as stream:
        site.prompt("p", "x")
        assert (await stream.next())["method"] == PROMPTS


async def test_a_legacy_stream_is_told_of_a_scope_that_changed_back(site, connect):
    site.tool("writes")
    client = await connect(LEGACY, key=access_token(site))
    assert await client.names() == ["writes"]
    scopes.set_scope(site.actor, site.server, Role.OWNER, Scope(read_only=True))

    async def lists(names):
        return await client.names() == names

    await eventually(lambda: lists([]))
    scopes.set_scope(site.actor, site.server, Role.OWNER, Scope())
    async with client.listen() as stream:
        site.prompt("p", "x")
        assert (await stream.next())["method"] == TOOLS


async def test_subscribing_reaches_an_open_stream_on_another_process(site, live, legacy):
    site.resource("docs://a", "one")
    async with legacy.at(live.urls[1]).listen() as stream:
        assert (await stream.next())["method"] == RESOURCES
        await legacy.result("resources/subscribe", uri="docs://a")
        site.resource("docs://a", "two")
        assert (await stream.next())["method"] == UPDATED
        await legacy.result("resources/unsubscribe", uri="docs://a")
        site.resource("docs://a", "six")
        site.prompt("p", "x")
        assert (await stream.next())["method"] == PROMPTS


async def test_each_legacy_message_goes_to_one_stream(site, live, legacy):
    async with legacy.listen() as older:
        first = Session.objects.get(pk=legacy.session).stream
        async with legacy.at(live.urls[1]).listen() as newer:
            site.tool("t")
            assert (await newer.next())["method"] == TOOLS
            await legacy.at(live.urls[1]).names()
        await eventually(lambda: Session.objects.get(pk=legacy.session).stream == first)
        site.prompt("p", "x")
        assert (await older.next())["method"] == PROMPTS


async def test_an_older_stream_takes_over_what_a_dropped_one_was_sent(site, legacy):
    async with legacy.listen() as older:
        async with legacy.listen() as newer:
            site.tool("t")
            await newer.next()
        assert (await older.next())["method"] == TOOLS


@pytest.mark.parametrize("how", ["revoked", "deleted"])
async def test_streams_end_with_their_access(site, live, either_era, how):
    async with either_era.at(live.urls[1]).listen() as stream:
        revoke_key(site.actor, site.server, "tests") if how == "revoked" else delete_server(
            site.actor, site.server
        )
        while message := await stream.next():
            assert "result" in message


async def test_a_stream_ends_when_its_key_expires(site, connect):
    client = await connect(key=site.new_key(expires_at=datetime.now(UTC) + timedelta(seconds=3)))
    async with client.listen() as stream:
        assert "result" in await stream.next()
    assert (await client.request("tools/list")).status == 401


async def announce(http, url, site, uri, secret=None):
    body, now = json.dumps({"uri": uri}), datetime.now(UTC)
    headers = {
        "webhook-id": "1",
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret or site.server.signing["current"]).sign("1", now, body),
    }
    async with http.post(f"{url}/s/{site.address}/resource-updated", data=body, headers=headers) as reply:
        return reply.status


async def test_a_backend_says_that_a_resource_changed(site, live, http, either_era):
    site.template("orders://{id}", webhook={"url": "https://hooks.example"})
    await either_era.names("resources")
    async with either_era.listen("orders://6", "orders://7") as stream:
        assert await announce(http, live.urls[1], site, "orders://6", "whsec_d3Jvbmc=") == 401
        for uri in ("orders://8", "orders://7"):
            assert await announce(http, live.urls[1], site, uri) == 204
        assert (await stream.next())["params"]["uri"] == "orders://7"


@contextmanager
def paused(instance):
    """Its web process then hears of all that happened meanwhile at once, as a busy one does."""
    [web] = instance.children("web")
    web.suspend()
    try:
        yield
    finally:
        web.resume()


async def test_a_busy_process_goes_by_the_subscriptions_of_the_moment(site, live, http, legacy):
    site.template("orders://{id}", webhook={"url": "https://hooks.example"})
    await legacy.names("resources")
    async with legacy.at(live.urls[1]).listen("orders://old") as stream:
        with paused(live.instances[1]):
            await legacy.result("resources/unsubscribe", uri="orders://old")
            await legacy.result("resources/subscribe", uri="orders://new")
            for uri in ("orders://old", "orders://new"):
                assert await announce(http, live.url, site, uri) == 204
        assert (await stream.next())["params"]["uri"] == "orders://new"


async def test_an_edit_waits_for_a_session_that_is_slow_to_load(site, live, legacy, modern, database):
    site.resource("docs://a", "one")
    await legacy.names("resources")
    async with (
        legacy.at(live.urls[1]).listen("docs://a") as stream,
        modern.at(live.urls[1]).listen("docs://a") as witness,
    ):
        with psycopg.connect(database) as holder:
            with paused(live.instances[1]):
                await legacy.result("resources/unsubscribe", uri="docs://a")
                site.resource("docs://a", "two")
                holder.execute("LOCK TABLE endpoint_subscription")
            assert (await witness.next())["method"] == UPDATED
        site.prompt("p", "x")
        assert (await stream.next())["method"] == PROMPTS


async def test_idle_streams_hold_no_database_connection(site, modern):
    async with AsyncExitStack() as stack:
        streams = [await stack.enter_async_context(modern.listen()) for _ in range(200)]
        site.tool("t")
        assert await modern.names() == ["t"]
        assert {(await stream.next())["method"] for stream in streams} == {TOOLS}


async def test_a_session_expires_after_30_idle_days(live, legacy):
    Session.objects.filter(pk=legacy.session).update(used_at=datetime.now(UTC) - timedelta(days=31))
    assert (await legacy.at(live.urls[1]).request("tools/list")).status == 404


async def test_a_callers_least_recently_used_sessions_go_at_the_cap(site, database, monkeypatch):
    monkeypatch.setattr(sessions, "TRIM_ONE_IN", 1)
    monkeypatch.setattr(limits, "SESSIONS_PER_CALLER", 2)
    other, *mine = [await sessions.create(site.server.pk, owner, Client(LEGACY), {}) for owner in "baaa"]
    await app.close()
    assert set(site.server.sessions.values_list("id", flat=True)) == {other, *mine[1:]}
