"""The ASGI application for everything under /s/ and /example/."""

import contextlib
import re
from functools import lru_cache
from typing import Any

from servers.calls.endings import as_protocol_error
from servers.calls.log.writer import get_log
from servers.catalog.snapshots.cache import snapshots
from servers.catalog.snapshots.snapshot import Address, Snapshot
from servers.core import database, loop
from servers.core.bus import get_bus
from servers.core.jsontext import JSON
from servers.endpoint import envelope, example, gate, hooks, modern
from servers.endpoint.http import Disconnected, Http, Receive, Send
from servers.endpoint.legacy import refusals, transport
from servers.endpoint.legacy.relay import relay
from servers.endpoint.presence import presence
from servers.endpoint.streams import streams
from servers.endpoint.workspace import entrance
from servers.endpoint.workspace import methods as workspace_methods
from servers.protocol.messages import ProtocolError, error_response, invalid_request
from servers.upstream.client import EXAMPLE_PATH

LOG_DRAIN_SECONDS = 10

_PATH = re.compile(
    r"/s/([a-z0-9_-]{1,50})/([a-z0-9_-]{1,50})/(mcp|resource-updated|callback/[\w-]{1,100})/?", re.ASCII
)
_WORKSPACE_PATH = re.compile(r"/s/([a-z0-9_-]{1,50})/mcp/?")


@lru_cache(maxsize=10_000)
def _route(path: str) -> tuple[Address, str]:
    """The server is empty in the address of a workspace's own URL."""
    if found := _WORKSPACE_PATH.fullmatch(path):
        return Address(found[1], ""), "mcp"
    found = _PATH.fullmatch(path)
    if found is None:
        raise gate.no_such_server()
    return Address(found[1], found[2]), found[3]


def _only(allowed: str) -> ProtocolError:
    error = invalid_request(f"The methods allowed here are: {allowed}.", status=405)
    error.headers["allow"] = allowed
    return error


async def application(scope: JSON, receive: Receive, send: Send) -> None:
    http = Http(scope, receive, send)
    body = None
    try:
        gate.check_host(http)
        if scope["path"] == EXAMPLE_PATH and scope["method"] == "POST":
            return await example.handle(http)
        address, action = _route(scope["path"])
        if address.server:
            cache, overrides = snapshots(), None
            snapshot = cache.cached(address) or await cache.confirmed(address)
        else:
            overrides = workspace_methods.HANDLERS
            snapshot = await entrance.snapshot_for(http, address.workspace)
        if snapshot is None:
            raise gate.no_such_server()
        http.workspace_id = snapshot.workspace_id
        if b"origin" in http.headers:
            gate.check_origin(http, snapshot)
        if action != "mcp" or scope["method"] != "POST":
            return await _other_than_messages(http, snapshot, action)

        snapshot, caller = await gate.admit(http, snapshot)
        body = await envelope.read_json(http)
        if type(body) is list:
            if modern.is_modern(http, {}):
                raise invalid_request("Send one message a request, not an array.")
            return await transport.post_batch(http, snapshot, caller, body, overrides)
        message = envelope.message_of(body)
        era = modern if modern.is_modern(http, message.meta) else transport
        await era.post(http, snapshot, caller, message, overrides)
    except Disconnected:
        pass
    except Exception as error:
        await _refuse(http, body, as_protocol_error(error))


async def _refuse(http: Http, body: Any, refusal: ProtocolError) -> None:
    """`body` is the request's JSON, or None if it was not read."""
    if refusals.would_end_session(http, refusal) and await refusals.answer_in_session(http, body, refusal):
        return
    await http.respond(refusal.status, error_response(envelope.id_of(body), refusal), refusal.headers)


async def _other_than_messages(http: Http, snapshot: Snapshot, action: str) -> None:
    method = http.scope["method"]
    if action != "mcp":
        if method != "POST":
            raise _only("POST")
        if action == "resource-updated":
            return await hooks.resource_updated(http, snapshot)
        return await hooks.callback(http, snapshot, action.removeprefix("callback/"))
    if method == "OPTIONS":
        return await gate.answer_preflight(http)
    snapshot, caller = await gate.admit(http, snapshot)
    if modern.is_modern(http, {}):
        raise _only("POST")
    if method not in ("GET", "DELETE"):
        raise _only("GET, POST, DELETE")
    return await (transport.get if method == "GET" else transport.delete)(http, snapshot, caller)


async def ready() -> bool:
    """Whether this process can authorise and log a call."""
    await get_bus().started()
    try:
        # It deletes nothing, but a database that takes no writes refuses it.
        await database.query("DELETE FROM calls_ratebucket WHERE false")
    except database.Unavailable:
        return False
    return not get_log().failing


def end_streams() -> None:
    streams().end_all()
    relay().give_up_on_clients_that_left()


async def close() -> None:
    await get_log().close(LOG_DRAIN_SECONDS)
    with contextlib.suppress(database.Unavailable):
        await presence().write()
    await loop.stop_spawned()
    await snapshots().revisions.close()
    await database.close()
