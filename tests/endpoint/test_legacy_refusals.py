"""A rate limit or an outage must not end a legacy session, as any HTTP error does in the Python SDK 1.x."""

import json

import pytest

from servers.core import database as async_database
from servers.endpoint import app
from servers.protocol.messages import TOO_MANY_REQUESTS, UNAVAILABLE
from tests.support.wire import LEGACY, MODERN

PING = {"jsonrpc": "2.0", "id": 7, "method": "ping"}


async def test_a_rate_limit_is_an_error_of_the_call_alone(site, backend, legacy):
    site.configure(rate_limit="1/hour")
    site.tool("t", webhook={"url": backend.url})
    await legacy.names()
    await legacy.call("t")
    refused = await legacy.request("tools/call", name="t")
    assert refused.refusal == (200, TOO_MANY_REQUESTS)
    assert refused.error["data"]["retryAfter"] == int(refused.headers["retry-after"])


@pytest.fixture
async def post_in_outage(monkeypatch):
    """Posts to this process's own endpoint, whose database is not there. Gives the status and the body."""

    async def post(message, revision=LEGACY, session="any"):
        headers = {"host": "127.0.0.1", "content-type": "application/json", "mcp-protocol-version": revision}
        if session:
            headers["mcp-session-id"] = session
        encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
        scope = {"method": "POST", "path": "/s/acme/main/mcp", "headers": encoded}
        sent = []

        async def receive():
            return {"type": "http.request", "body": json.dumps(message).encode()}

        async def send(event):
            sent.append(event)

        await app.application(scope, receive, send)
        return sent[0]["status"], json.loads(sent[1]["body"] or "null")

    monkeypatch.setattr(async_database.settings, "DATABASE_URL", "host=/no/such/folder")
    yield post
    await app.close()


async def test_in_an_outage_each_request_of_a_session_gets_its_own_error(post_in_outage):
    status, body = await post_in_outage(PING)
    assert (status, body.get("id"), body["error"]["code"]) == (200, 7, UNAVAILABLE)

    notification = {"jsonrpc": "2.0", "method": "notifications/roots/list_changed"}
    assert await post_in_outage(notification) == (202, None)

    status, body = await post_in_outage([PING, notification, PING | {"id": 8}], "2025-03-26")
    assert (status, [one["id"] for one in body]) == (200, [7, 8])


async def test_in_an_outage_all_else_gets_503(post_in_outage):
    answer = {"jsonrpc": "2.0", "id": 1, "result": {}}
    assert (await post_in_outage(answer))[0] == 503
    assert (await post_in_outage(PING, session=None))[0] == 503
    assert (await post_in_outage(PING, MODERN))[0] == 503
    assert (await post_in_outage("not a message"))[0] == 503
