import asyncio
import json
import secrets

import aiohttp
from asgiref.sync import async_to_sync

from servers.accounts.actors import COMMAND_LINE
from servers.accounts.models import Role
from servers.api.tokens import create_token
from tests.dashboard.visitors import visitor
from tests.support.wire import MODERN, Wire


def new_token(site, role="editor", **options):
    return create_token(COMMAND_LINE, site.workspace, secrets.token_hex(4), Role(role), **options)[1]


def body_of(response):
    async def read():
        return b"".join([chunk async for chunk in response.streaming_content])

    return async_to_sync(read)() if response.streaming else response.content


class Caller:
    """Paths without a leading slash are under the site's server."""

    def __init__(self, site, token):
        self.client = visitor(enforce_csrf_checks=True)
        self.headers = {"authorization": f"Bearer {token}"} if token else {}
        self.server = f"/workspaces/{site.workspace.slug}/servers/main"

    def __call__(self, method, path="", body=b"", status=None):
        url = "/api/v1" + (path if path.startswith("/") else f"{self.server}/{path}".rstrip("/"))
        data = body if isinstance(body, bytes) else json.dumps(body)
        response = self.client.generic(method, url, data, "application/json", headers=self.headers)
        assert status in (None, response.status_code), body_of(response)
        return response


def called(live, site, name, **arguments):
    """Calls a tool through the endpoint, so that the log has a row."""

    async def call():
        async with aiohttp.ClientSession() as http:
            client = Wire(http, live.url + site.path, site.key, MODERN, {})
            # A list is never stale, so the call then runs as last edited.
            await client.names()
            await client.request("tools/call", name=name, arguments=arguments)

    asyncio.run(call())
